"""Bytes that are no text in a file's encoding. A few cost their rows; many mean another encoding.

The decoder leaves a mark where it fails, so that the row around it can still be found and named.
"""

import codecs
from pathlib import Path

from wordvec.errors import UserError
from wordvec.reading.batch import Documents

MARK = "\ufffd\u2bd1"
"""The usual replacement character will not do alone: valid text from the web is full of it."""
MARKING = "wordvec-mark"
"""For a decoder's `errors`."""
UNDECODABLE = "bytes that are not text in this encoding (--encoding)"
"""The reason of a rejected row."""

_FEW_ROWS = 20
_MOST_MARKED = 0.1


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return MARK, error.end


codecs.register_error(MARKING, _mark)


def other_encoding(
    path: Path, encoding: str, *, line: int | None = None, has_flag: bool = True
) -> UserError:
    where = f" in line {line}" if line else ""
    remedy = "Name its encoding with --encoding." if has_flag else "Save it as UTF-8."
    return UserError(f"{path} is not {encoding} text{where}. {remedy}")


def require_decoded(path: Path, encoding: str, text: str) -> None:
    if MARK in text:
        raise other_encoding(path, encoding)


def check_first_rows(path: Path, encoding: str, first: Documents) -> None:
    """Refuse a file in which most rows, or most rows that are not plain ASCII, are undecodable."""
    bad = sum(reject.reason == UNDECODABLE for reject in first.rejects)
    if not bad:
        return
    good_beyond_ascii = sum(not text.isascii() for text in first.texts)
    if bad >= len(first.texts) or bad > max(_FEW_ROWS, good_beyond_ascii):
        raise other_encoding(path, encoding)


def check_whole_text(path: Path, encoding: str, text: str) -> None:
    """The same for a file that is one document."""
    if text.count(MARK) > _MOST_MARKED * len(text):
        raise other_encoding(path, encoding)


def marked_line(text: str) -> int:
    """The line of the first mark."""
    return 1 + text.count("\n", 0, text.index(MARK))
