"""Articles from WikiExtractor's files, which hold `<doc>` elements or lines of JSON."""

import re
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import chain, count, islice
from typing import IO

from wordvec.reading.batch import Documents
from wordvec.reading.cells import NumberedRow, Row, cell_text, documents_of
from wordvec.reading.columns import match_columns
from wordvec.reading.json_rows import json_rows
from wordvec.reading.lines import all_lines
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece

DOC_START = re.compile(r'<doc id="(?P<id>[^"]*)".*? url="(?P<url>[^"]*)" title="(?P<title>.*)">')
_COLUMNS = ("id", "url", "title", "text")
_BATCH_ARTICLES = 256


def read_wiki(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    columns = match_columns(piece.source.path, _COLUMNS, settings, extra)
    rows = _rows(all_lines(stream, settings.encoding))
    for turn in count():
        if not (batch := list(islice(rows, _BATCH_ARTICLES))):
            return
        if turn % piece.count == piece.index:
            articles = ((n, row if isinstance(row, str) else _article(row)) for n, row in batch)
            yield documents_of(articles, columns)


def _rows(lines: Iterator[str]) -> Iterator[NumberedRow]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            read = json_rows if line.startswith("{") else _elements
            yield from read(chain([line], lines), number)
            return


def _elements(lines: Iterator[str], first: int) -> Iterator[NumberedRow]:
    start, attributes, text = 0, dict[str, str](), list[str]()
    for number, line in enumerate(lines, first):
        if opening := DOC_START.match(line):
            if start:
                yield start, "a <doc> that does not end"
            start, attributes, text = number, opening.groupdict(), []
        elif start and line.strip() == "</doc>":
            yield start, attributes | {"text": "".join(text)}
            start = 0
        elif start:
            text.append(line)
        elif not line.isspace():
            yield number, "text outside any <doc>; if this is plain text, give --format text"
    if start:
        yield start, "a <doc> that does not end"


def _article(row: Row) -> Row:
    """Some versions and forms begin the text with the title. Here all do."""
    title, text = (unescape(cell_text(row.get(name))).strip() for name in ("title", "text"))
    if text.partition("\n")[0].rstrip() != title:
        text = f"{title}\n\n{text}".strip()
    return {**row, "title": title, "text": text}
