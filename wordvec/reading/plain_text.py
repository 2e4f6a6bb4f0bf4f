"""Documents from a text file, one for each line."""

from collections.abc import Iterator, Sequence
from itertools import compress, count, repeat
from operator import not_
from typing import IO

from wordvec.errors import UserError
from wordvec.reading.batch import Documents, Reject
from wordvec.reading.columns import find_column, match_columns
from wordvec.reading.json_rows import json_rows
from wordvec.reading.lines import Lines, piece_lines
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece, Source
from wordvec.reading.undecodable import MARK, UNDECODABLE
from wordvec.reading.wiki import DOC_START


def read_text(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    only_column = settings.text_column[:1]  # `extra` can name no other
    match_columns(piece.source.path, only_column, ReadSettings(text_column=only_column), extra)
    for lines in piece_lines(stream, piece, settings):
        if piece.index == 0 and lines.first == 1 and not settings.format:
            _refuse_records(piece.source, lines.texts[0], settings)
        batch = _line_documents(lines)
        batch.extra = dict.fromkeys(extra, batch.texts)
        yield batch


def _refuse_records(source: Source, first_line: str, settings: ReadSettings) -> None:
    """A name such as `part-00000` does not tell that a file holds more than lines of text."""
    objects = [row for _, row in json_rows([first_line], 1) if not isinstance(row, str)]
    if DOC_START.match(first_line):
        kind, format_ = "WikiExtractor's articles", "wiki"
    elif objects and find_column(settings.text_column[0], list(objects[0])):
        kind, format_ = "JSON Lines", "jsonl"
    else:
        return
    raise UserError(
        f"{source.path} holds {kind}. Give --format {format_}, "
        "or --format text to take each line as it is."
    )


def _line_documents(lines: Lines) -> Documents:
    usable = list(map(not_, map(str.isspace, lines.texts)))
    rejects = []
    for at in compress(count(), map(str.__contains__, lines.texts, repeat(MARK))):
        usable[at] = False
        rejects.append(Reject(lines.first + at, UNDECODABLE))
    return Documents(
        texts=list(map(str.rstrip, compress(lines.texts, usable), repeat("\n"))),
        lines=list(compress(count(lines.first), usable)),
        rejects=rejects,
        range_lines=lines.range_lines,
    )
