"""Reading the documents of one piece of a file, in batches of bounded size."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO

from wordvec.errors import UserError
from wordvec.reading.batch import Documents
from wordvec.reading.delimited import read_delimited
from wordvec.reading.json_rows import read_json
from wordvec.reading.parquet import read_parquet
from wordvec.reading.plain_text import read_text
from wordvec.reading.settings import Format, ReadSettings
from wordvec.reading.sources import Piece, Source, is_one_document
from wordvec.reading.streams import open_bytes
from wordvec.reading.undecodable import check_first_rows

_CHECKED_FILES = 50

_Reader = Callable[[IO[bytes], Piece, ReadSettings, Sequence[str]], Iterator[Documents]]
_READERS: dict[Format, _Reader] = {
    "text": read_text,
    "json": read_json,
    "jsonl": read_json,
    "csv": read_delimited,
    "tsv": read_delimited,
    "parquet": read_parquet,
}


def read_documents(
    piece: Piece, settings: ReadSettings, extra: Sequence[str] = ()
) -> Iterator[Documents]:
    """The piece's documents, with the values of the `extra` columns.

    It ends in a `ChangedError` if the file is no longer the one that was listed.
    """
    source = piece.source
    shows_encoding = piece.index == 0 and not is_one_document(source, settings)
    try:
        with open_bytes(source.path) as stream:
            for batch in _READERS[source.format](stream, piece, settings, extra):
                if shows_encoding and source.format != "parquet":
                    check_first_rows(source.path, settings.encoding, batch)
                    shows_encoding = False
                yield batch
    except UserError:
        source.require_unchanged()  # half of a file looks like many mistakes
        raise
    source.require_unchanged()


def check_sources(
    files: Sequence[Source], settings: ReadSettings, extra: Sequence[str] = ()
) -> None:
    """Find a wrong column or encoding, or input with no document, before any cluster starts."""
    first_reject = ""
    found = False
    for number, source in enumerate(files):
        if found and number >= _CHECKED_FILES:
            return
        for batch in read_documents(Piece(source=source), settings, extra):
            if batch.texts:
                found = True
                break
            if batch.rejects and not first_reject:
                line, reason, *_ = batch.rejects[0]
                first_reject = f" {source.path}, line {line}: {reason}."
    if not found:
        where = files[0].path if len(files) == 1 else f"the {len(files)} input files"
        raise UserError(f"the input is empty: no documents in {where}.{first_reject}")
