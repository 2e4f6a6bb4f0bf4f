"""The text and title of a Word file, with its tables, notes and accepted changes."""

from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

import mammoth

from wordvec.reading.html_text import html_fragment
from wordvec.reading.page import Page, UnusableError

MOST_UNPACKED_BYTES = 32 << 20
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_PROPERTIES, _TITLE = "docProps/core.xml", "{http://purl.org/dc/elements/1.1/}title"
_STYLES = "p[style-name='Title'] => h1:fresh"


def word_page(data: bytes) -> Page:
    if data.startswith(_OLD_CONTAINER):
        raise UnusableError("an encrypted Word file, or an old .doc; save it as a plain .docx")
    try:
        with ZipFile(BytesIO(data)) as archive:
            _check_size(archive)
            title = _title(archive)
        html = mammoth.convert_to_html(
            BytesIO(data),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
        ).value
    except (UnusableError, MemoryError):
        raise
    except Exception:  # mammoth has no error of its own
        raise UnusableError("a damaged Word file, or another kind of file") from None
    return html_fragment(html).titled(title)


def _check_size(archive: ZipFile) -> None:
    """Pictures and attached files are never unpacked."""
    skipped = ("word/media/", "word/embeddings/", "word/fonts/")
    parts = (part for part in archive.infolist() if not part.filename.startswith(skipped))
    if sum(part.file_size for part in parts) > MOST_UNPACKED_BYTES:
        raise UnusableError(f"a Word file that unpacks to over {MOST_UNPACKED_BYTES >> 20} MB")


def _title(archive: ZipFile) -> str:
    if _PROPERTIES not in archive.namelist():
        return ""
    return " ".join(ElementTree.fromstring(archive.read(_PROPERTIES)).findtext(_TITLE, "").split())
