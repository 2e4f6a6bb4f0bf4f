import unicodedata
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordvec.models.units import Units
from wordvec.storage.token_rules import TokenRules
from wordvec.text.settings import TokenizerSettings
from wordvec.text.tokenizer import Tokenizer, rules_of

texts = st.text(
    st.sampled_from("ab S's1.,-+#_\r\n\n臺\u200d北京市经济。Ａé\u0301\u00a0\u200b😀")
    | st.characters(codec="utf-8")
)
tokenizers = st.sampled_from(["auto", "whitespace", "characters"]).map(
    lambda kind: Tokenizer(TokenRules(kind=kind, version=2))
)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't pay $3.50, it's Bob's.", "Don't pay $ 3.50 , it 's Bob 's ."),
        ("我在北京用Python写程序。", "我 在 北京 用 Python 写 程序 。"),
        ("ＡＢＣ\u3000１２３", "ABC 123"),
        (unicodedata.normalize("NFD", "café naïve"), "café naïve"),
        ("one\u00a0two\u200bthree", "one two three"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("good👍🏽day", "good 👍🏽 day"),
    ],
)
def test_words_of_each_script_are_found(text, tokens):
    assert Tokenizer().split(text) == tokens.split()


def test_a_user_dictionary_keeps_its_words_whole(tmp_path):
    (tmp_path / "words.txt").write_text("\ufeff北京经济 100000 n\r\n")
    settings = TokenizerSettings(user_dictionary=str(tmp_path / "words.txt"))
    assert "北京经济" not in Tokenizer().split("北京经济很好")
    assert "北京经济" in Tokenizer(rules_of(settings)).split("北京经济很好")


@given(tokenizers, texts)
def test_offsets_point_at_the_token(tokenizer, text):
    tokens = tokenizer.tokenize([text])
    spans = [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    assert list(map(tokenizer.normalize, spans)) == tokenizer.split(text)


@given(tokenizers, st.lists(texts, max_size=5))
def test_a_text_has_the_same_tokens_in_a_batch_as_a_query_has_alone(tokenizer, batch):
    tokens = tokenizer.tokenize(batch)
    for number, text in enumerate(batch):
        ids = tokens.ids[tokens.bounds[number] : tokens.bounds[number + 1]]
        assert [tokens.types[i] for i in ids] == tokenizer.split(text)


@given(tokenizers, st.lists(texts, max_size=5), st.integers(1, 9))
def test_tokens_do_not_depend_on_where_a_long_text_is_cut(tokenizer, batch, chunk):
    def found():
        tokens = tokenizer.tokenize(batch)
        assert len(set(tokens.types)) == len(tokens.types)
        return [tokens.types[i] for i in tokens.ids], *map(list, (tokens.starts, tokens.bounds))

    whole = found()
    with patch("wordvec.text.tokenizer._CHUNK", chunk):
        assert found() == whole


def test_sentences_end_where_a_reader_would_end_them():
    text = "Dr. Smith paid 3.5 U.S. dollars. Why? 他走了。她来了！"
    units = Units.cut([text], Tokenizer(), "sentence", sentences=True)
    _, starts, ends = units.places(slice_all(units))
    found = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    assert found == ["Dr. Smith paid 3.5 U.S. dollars.", "Why?", "他走了。", "她来了！"]


def slice_all(units):
    return units.windows.lengths.nonzero()[0]
