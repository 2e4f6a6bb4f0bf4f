"""Documents from a text file: one for each line, or the file as one."""

from collections.abc import Iterator, Sequence
from itertools import compress, count, repeat
from operator import not_
from typing import IO

from wordvec.reading.batch import Documents, Reject
from wordvec.reading.columns import match_columns
from wordvec.reading.lines import Lines, piece_lines, whole_text
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece, Source
from wordvec.reading.undecodable import MARK, UNDECODABLE, check_whole_text, marked_line


def read_text(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    only_column = settings.text_column[:1]  # `extra` can name no other
    match_columns(piece.source.path, only_column, ReadSettings(text_column=only_column), extra)
    if settings.document == "file":
        batches = iter([_file_document(stream, piece.source, settings.encoding)])
    else:
        batches = map(_line_documents, piece_lines(stream, piece, settings))
    for batch in batches:
        batch.extra = dict.fromkeys(extra, batch.texts)
        yield batch


def _file_document(stream: IO[bytes], source: Source, encoding: str) -> Documents:
    text = whole_text(stream, encoding)
    if MARK in text:
        check_whole_text(source.path, encoding, text)
        reject = Reject(marked_line(text), UNDECODABLE, source.name)
    elif not text.strip():
        reject = Reject(1, "no text", source.name)
    else:
        return Documents([text], [1], [source.name], has_id_column=True)
    return Documents(ids=[], rejects=[reject], has_id_column=True)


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
