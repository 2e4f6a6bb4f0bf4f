"""Reading the documents of one piece of a file, in batches of bounded size."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO

from wordvec.errors import UserError
from wordvec.reading.batch import Documents
from wordvec.reading.delimited import read_delimited
from wordvec.reading.json_rows import read_json
from wordvec.reading.markup import holds_html, remove_html
from wordvec.reading.parquet import read_parquet
from wordvec.reading.plain_text import read_text
from wordvec.reading.settings import Format, ReadSettings
from wordvec.reading.sources import PAGE_FORMATS, Piece, Source, is_one_document
from wordvec.reading.streams import open_bytes
from wordvec.reading.undecodable import check_first_rows
from wordvec.reading.whole_file import read_whole_file
from wordvec.reading.wiki import read_wiki

_CHECKED_FILES = 50

_Reader = Callable[[IO[bytes], Piece, ReadSettings, Sequence[str]], Iterator[Documents]]
_READERS: dict[Format, _Reader] = {
    "text": read_text,
    "json": read_json,
    "jsonl": read_json,
    "csv": read_delimited,
    "tsv": read_delimited,
    "parquet": read_parquet,
    "wiki": read_wiki,
}


def read_documents(
    piece: Piece, settings: ReadSettings, extra: Sequence[str] = ()
) -> Iterator[Documents]:
    """The piece's documents, with the values of the `extra` columns.

    It ends in a `ChangedError` if the file is no longer the one that was listed.
    """
    source = piece.source
    is_whole = is_one_document(source, settings)
    read = read_whole_file if is_whole else _READERS[source.format]
    shows_encoding = piece.index == 0 and not is_whole and source.format != "parquet"
    try:
        with open_bytes(source.path) as stream:
            for batch in read(stream, piece, settings, extra):
                if shows_encoding:
                    check_first_rows(source.path, settings.encoding, batch)
                    shows_encoding = False
                if settings.markup == "remove" and not is_whole:
                    remove_html(batch, settings)
                yield batch
    except UserError:
        source.require_unchanged()  # half of a file looks like many mistakes
        raise
    source.require_unchanged()


def check_sources(
    files: Sequence[Source], settings: ReadSettings, extra: Sequence[str] = ()
) -> list[str]:
    """Find a wrong column or encoding, or input with no document, before any cluster starts.

    Returns advice for the job's summary.
    """
    first_reject, advice = "", list[str]()
    found = False
    for number, source in enumerate(files):
        if found and number >= _CHECKED_FILES:
            break
        is_whole = is_one_document(source, settings)
        if found and source.format in PAGE_FORMATS:  # slow, and never an error
            continue
        for batch in read_documents(Piece(source=source), settings, extra):
            if settings.markup == "keep" and not is_whole and not advice and holds_html(batch):
                advice.append(f"{source.name} holds HTML, which --markup remove takes out")
            if batch.texts:
                found = True
                break
            if batch.rejects and not first_reject:
                line, reason, *_ = batch.rejects[0]
                first_reject = f" {source.path}, line {line}: {reason}."
    if not found:
        where = files[0].path if len(files) == 1 else f"the {len(files)} input files"
        raise UserError(f"the input is empty: no documents in {where}.{first_reject}")
    return advice
