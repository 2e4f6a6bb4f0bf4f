"""The text and title of a PDF file."""

import re
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

from wordvec.reading.page import Page, UnusableError

_MOST_CHARACTERS = 1 << 26
_STAMP_CHARACTERS = 40  # a scanner may print its name or a number on each page
_WORD_BREAKS = dict.fromkeys(map(ord, "\r\x02\ufffe"))  # with PDFium's marks for hyphenation
_NO_TITLE = re.compile(r"untitled|.*\.(docx?|dvi|indd|odt|pdf|pptx?|tex)", re.IGNORECASE)


def pdf_page(data: bytes) -> Page:
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            title = " ".join(document.get_metadata_value("Title").split())
            return Page(_text(document)).titled("" if _NO_TITLE.fullmatch(title) else title)
    except pdfium.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise UnusableError("an encrypted PDF; save it without its password") from None
        raise UnusableError("a damaged PDF, or another kind of file") from None


def _text(document: pdfium.PdfDocument) -> str:
    texts, characters, has_pictures = [], 0, False
    for page in document:
        with closing(page):
            texts.append(page.get_textpage().get_text_range().translate(_WORD_BREAKS).strip())
            has_pictures = has_pictures or any(page.get_objects([FPDF_PAGEOBJ_IMAGE]))
        characters += len(texts[-1])
        if characters > _MOST_CHARACTERS:
            raise UnusableError(f"a PDF with more than {_MOST_CHARACTERS:,} characters; split it")
    if has_pictures and max(map(len, texts)) <= _STAMP_CHARACTERS:
        raise UnusableError("a scanned PDF, with pictures in place of text; run OCR on it")
    return "\n\n".join(filter(None, texts))
