"""A file as one document, with the columns `text` and `title`. Its name is its id."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import IO

from wordvec.reading.batch import Documents, Reject
from wordvec.reading.columns import find_column, match_columns
from wordvec.reading.lines import whole_text
from wordvec.reading.page import Page, UnusableError
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Piece, Source
from wordvec.reading.streams import plain_name
from wordvec.reading.undecodable import MARK, UNDECODABLE, check_whole_text, marked_line

MOST_BYTES = {"html": 32 << 20, "pdf": 256 << 20, "docx": 256 << 20}
_MOST_MARKUP_CHARACTERS = 4 << 20
_TITLE_CHARACTERS = 4096  # a title is looked for this far into a file that keeps its markup


def read_whole_file(
    stream: IO[bytes], piece: Piece, settings: ReadSettings, extra: Sequence[str]
) -> Iterator[Documents]:
    source = piece.source
    titles = _title_columns(source, settings, extra)
    try:
        page = _page(stream, source, settings, needs_title=bool(titles))
        if not page.text.strip():
            raise UnusableError("no text")
    except UnusableError as error:
        yield Documents(
            ids=[],
            extra={name: [] for name in extra},
            rejects=[Reject(error.line, str(error), source.name)],
            has_id_column=True,
        )
        return
    title = page.title or plain_name(source.path).stem
    values = {name: [title if name in titles else page.text] for name in extra}
    yield Documents([page.text], [1], [source.name], values, has_id_column=True)


def _title_columns(source: Source, settings: ReadSettings, extra: Sequence[str]) -> list[str]:
    """Those of `extra` that name the title. The others must name the text."""
    names = dict.fromkeys([*settings.text_column, "title"])
    text_only = ReadSettings(text_column=settings.text_column)
    match_columns(source.path, names, text_only, extra)
    if len(settings.text_column) == 1 and find_column("title", settings.text_column):
        return []
    return [name for name in extra if find_column(name, ["title"])]


def _page(stream: IO[bytes], source: Source, settings: ReadSettings, *, needs_title: bool) -> Page:
    """Each format's library is imported only when a file needs it."""
    if source.format == "text":
        return _text_page(stream, source, settings, needs_title=needs_title)
    most = MOST_BYTES[source.format]
    if source.size > most or len(data := stream.read(most + 1)) > most:
        raise UnusableError(f"a file of over {most >> 20} MB; split it")
    if not data:
        return Page("")
    if source.format == "pdf":
        from wordvec.reading.pdf_text import pdf_page

        return pdf_page(data)
    if source.format == "docx":
        from wordvec.reading.word_text import word_page

        return word_page(data)
    return _html_page(data, settings)


def _html_page(data: bytes, settings: ReadSettings) -> Page:
    """The encoding that a page declares comes before the setting."""
    from w3lib.encoding import html_body_declared_encoding, read_bom

    from wordvec.reading.html_text import html_page

    encoding = read_bom(data)[0] or html_body_declared_encoding(data) or settings.encoding
    try:
        html = whole_text(BytesIO(data), encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise UnusableError(UNDECODABLE) from None
    page = html_page(html)
    if MARK in page.text or MARK in page.title:
        raise UnusableError(UNDECODABLE, marked_line(html))
    return page


def _text_page(
    stream: IO[bytes], source: Source, settings: ReadSettings, *, needs_title: bool
) -> Page:
    text = whole_text(stream, settings.encoding)
    if MARK in text:
        check_whole_text(source.path, settings.encoding, text)
        raise UnusableError(UNDECODABLE, marked_line(text))
    suffix = plain_name(source.path).suffix.lower()
    if suffix not in (".md", ".rst"):
        return Page(text)
    if settings.markup == "keep":
        beginning = text[:_TITLE_CHARACTERS]
        return Page(text, _without_markup(beginning, suffix).title if needs_title else "")
    if len(text) > _MOST_MARKUP_CHARACTERS:
        raise UnusableError(f"markup of over {_MOST_MARKUP_CHARACTERS:,} characters; split it")
    return _without_markup(text, suffix)


def _without_markup(text: str, suffix: str) -> Page:
    if suffix == ".md":
        from wordvec.reading.markdown_text import markdown_page

        return markdown_page(text)
    from wordvec.reading.rst_text import rst_page

    return rst_page(text)
