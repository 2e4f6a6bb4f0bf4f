"""Files of a site that are no documents: data such as `manifest.json`, links and sources."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wordvec.errors import ChangedError, UserError, retried
from wordvec.reading.columns import NoColumnError
from wordvec.reading.documents import read_documents
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import PAGE_FORMATS, Piece, Source
from wordvec.reading.streams import plain_name

_DOUBTFUL_SUFFIXES = {"", ".json", ".csv", ".tsv"}


def is_site(files: Sequence[Source]) -> bool:
    """One page among many tables does not make a site."""
    pages = [plain_name(file.path).stem.lower() for file in files if file.format == "html"]
    return bool(pages) and ("index" in pages or len(pages) >= len(_doubtful(files)))


def site_assets(files: Sequence[Source], reading: ReadSettings) -> list[Source]:
    """Those that hold no documents. Where a user has named columns, they are errors instead."""
    if reading.format or reading.id_column or reading.text_column != ("text",):
        return []
    return [f for f in _doubtful(files) if retried(partial(_is_asset, f, reading), "reading input")]


def linked_pages(files: Sequence[Source], reading: ReadSettings) -> list[Source]:
    """Pages that are another of these files, reached through a link."""
    by_target: dict[str, list[Source]] = {}
    for file in files:
        if file.format in PAGE_FORMATS or reading.document == "page":
            by_target.setdefault(os.path.realpath(str(file.path)), []).append(file)
    links = []
    for target, names in by_target.items():
        own_name_first = sorted(names, key=lambda f: (not target.endswith(f.name), f.name))
        links += own_name_first[1:]
    return links


def no_pages(files: Sequence[Source]) -> list[Source]:
    """Tables, and the text files that pages were made from: `a.txt` beside `a.html`, and so on."""
    pages = {_without_suffix(file) for file in files if file.format == "html"}

    def is_source(file: Source) -> bool:
        return bool(pages) and (_without_suffix(file) in pages or "/_sources/" in f"/{file.name}")

    texts = [file for file in files if file.format == "text"]
    tables = [file for file in files if file.format not in {"text", *PAGE_FORMATS}]
    return tables + list(filter(is_source, texts))


def _without_suffix(file: Source) -> Path:
    return file.path.parent / plain_name(file.path).stem


def _doubtful(files: Sequence[Source]) -> list[Source]:
    return [file for file in files if plain_name(file.path).suffix.lower() in _DOUBTFUL_SUFFIXES]


def _is_asset(file: Source, reading: ReadSettings) -> bool:
    """A damaged table that has the text column is none: the job will name its fault."""
    try:
        batch = next(read_documents(Piece(source=file), reading), None)
    except NoColumnError:
        return True
    except ChangedError:
        return False
    except UserError:
        return file.format == "text"  # it has no suffix, and is binary
    return batch is None or not batch.texts
