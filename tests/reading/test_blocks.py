from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reading.support import batches
from wordvec.errors import UserError

CELLS = [
    "a ship",
    '"sail, mast"',
    '"two\nlines"',
    '"stray',
    'ends"',
    "",
    '"a ""b"""',
    "x,y",
    'a"b,"c',
    "text",
]


def outcome(path, piece_bytes, block_lines):
    with patch("wordvec.reading.delimited._BLOCK_LINES", block_lines):
        try:
            read = list(batches(path, piece_bytes))
        except UserError as error:
            return str(error)
    rows = [row for b in read for row in zip(b.lines, b.ids, b.texts, strict=True)]
    return sorted(rows), sorted(reject[:2] for b in read for reject in b.rejects)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(CELLS), max_size=25), st.sampled_from(",\t"), st.integers(1, 5))
def test_a_table_reads_the_same_in_any_blocks_and_pieces(cells, delimiter, block_lines):
    rows = [("id", "text"), ("0", "soup"), *((str(n), cell) for n, cell in enumerate(cells, 1))]
    with TemporaryDirectory() as folder:
        path = Path(folder, "a.csv" if delimiter == "," else "a.tsv")
        path.write_text("".join(delimiter.join(row) + "\n" for row in rows))
        assert outcome(path, 40, block_lines) == outcome(path, 1 << 20, 10_000)
