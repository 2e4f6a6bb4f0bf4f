import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordvec.models.units import Units
from wordvec.storage.token_rules import TokenRules
from wordvec.text.tokenizer import Tokenizer


def chunks(texts, size):
    """Each chunk's text number, its own text, and the tokens that are read for it."""
    tokenizer = Tokenizer(TokenRules(version=2))
    units = Units.cut(texts, tokenizer, "chunk", chunk_tokens=size, headings=True, sentences=True)
    types, windows = np.array(units.tokens.types), units.windows
    read = (" ".join(types[ids]) for ids in np.split(windows.tokens, windows.bounds[1:])[:-1])
    places = zip(*units.places(np.arange(len(windows))), read, strict=True)
    return [(number, texts[number][start:end], words) for number, start, end, words in places]


def test_a_chunk_keeps_to_its_section_and_is_read_after_its_title_and_heading():
    page = "Ships\n\nAll float.\n\n\nParts\n\n\nThe mast\n\n"
    page += "It is tall. It holds the sail.\n\n\n帆\n\n很大"
    assert chunks(["", page, "Soup"], 8) == [
        (1, "Ships\n\nAll float.", "Ships All float ."),
        (1, "Parts\n\n\nThe mast\n\nIt is tall.", "Ships Parts The mast It is tall ."),
        (1, "It holds the sail.", "Ships The mast It holds the sail ."),
        (1, "帆\n\n很大", "Ships 帆 很大"),
        (2, "Soup", "Soup"),
    ]


def test_a_long_first_line_is_no_title():
    assert [read for *_, read in chunks(["a " * 40 + "\n\n\nb"], 100)][1] == "b"


@given(st.lists(st.text("ab .\n", max_size=40), max_size=4), st.integers(1, 6))
def test_chunks_hold_all_the_text_once_whatever_the_batch(texts, size):
    together = chunks(texts, size)
    for number, text in enumerate(texts):
        own = [chunk[1:] for chunk in together if chunk[0] == number]
        assert "".join("".join(part for part, _ in own).split()) == "".join(text.split())
        assert own == [chunk[1:] for chunk in chunks([text], size)]
