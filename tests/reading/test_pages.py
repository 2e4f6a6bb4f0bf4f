import gzip
import zipfile
from html import escape

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

from tests.reading.support import batches, rejects, rows
from tests.support import embed_here
from wordvec import UserError, read_vectors
from wordvec.reading.html_text import html_page
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.whole_file import MOST_BYTES
from wordvec.reading.word_text import MOST_UNPACKED_BYTES

PAGE = """<!doctype html><html><head>{meta}<title>Ships &amp; sails | Manual</title>
<style>p {{ color: red }}</style><script>var hidden = "<p>no</p>"</script></head><body>
<nav><a href="/">Home</a><div role="search">Find</div></nav><!-- a comment -->
<h1>Ships &amp; sails<a class="headerlink">¶</a></h1><p>Call <code>os.<b>path</b>.join</code>
   in the caf&eacute;.<br>磁盘空间<p>Second<ul><li>one<li>two</ul>
<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>
<pre>if <b>x</b>:
    y</pre><footer>Imprint</footer></body></html>"""
TEXT = (
    "Ships & sails\n\nCall os.path.join in the café.\n磁盘空间\n\nSecond\n\none\ntwo\n\n"
    "a b\nc\n\nif x:\n    y"
)


def titled(path, **settings):
    (batch,) = batches(path, extra=["title"], **settings)
    return (*batch.extra["title"], *batch.texts)


def reason(path):
    (reject,) = rejects(path)
    assert reject.id == path.name
    return reject.reason


def write_pdf(path, pages, title="", *, scanned=False, **options):
    registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(str(path), **options)
    canvas.setTitle(title)
    for lines in pages:
        if scanned:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 500, 800)
        for number, line in enumerate(lines):
            canvas.setFont("Helvetica" if line.isascii() else "STSong-Light", 12)
            canvas.drawString(70, 750 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return path


@pytest.mark.parametrize(
    ("encoding", "meta"),
    [
        ("utf-8", ""),
        ("utf-8-sig", ""),
        ("utf-16", '<meta charset="utf-8">'),
        ("gb18030", '<meta http-equiv="Content-Type" content="text/html; charset=gb2312">'),
    ],
)
def test_a_page_gives_its_title_and_its_text_alone(tmp_path, encoding, meta):
    (path := tmp_path / "a.html").write_text(PAGE.format(meta=meta), encoding, newline="\r\n")
    assert titled(path) == ("Ships & sails | Manual", TEXT)


def test_a_page_in_an_encoding_that_it_does_not_name_is_rejected(tmp_path):
    (path := tmp_path / "a.html").write_text(PAGE.format(meta=""), "gb18030")
    assert "--encoding" in reason(path)
    assert titled(path, encoding="gb18030")[1] == TEXT


@pytest.mark.parametrize(
    ("html", "page"),
    [
        ("<title>Tides</title><p>High water.", ("Tides\n\nHigh water.", "Tides")),
        ("<div>Menu</div><main><h1>Tides</h1>High</main>", ("Tides\n\nHigh", "Tides")),
        ("<body class=navbar><div class=navbar><main>High</main></div>", ("High", "")),
        ("<p>High<h2>Low</h2><dl><dt id=a>f()<dd>x", ("High\n\n\nLow\n\n\nf()\n\nx", "")),
        ("<title>Tides</title><frameset><frame src=a.html></frameset>", ("", "Tides")),
        ("<title>Tides</title><script>go()</script>", ("", "Tides")),
    ],
)
def test_the_content_is_found(html, page):
    assert html_page(html) == page


@given(st.lists(st.text("ab<>&\"'é磁", min_size=1), min_size=1))
def test_escaped_words_come_back(words):
    html = "".join(f"<div><p><i>{escape(word)}</i></div>" for word in words)
    assert html_page(html).text == "\n\n".join(words)


def test_a_pdf_gives_its_pages_as_paragraphs(tmp_path):
    pages = [["The har-", "bour is deep."], [], ["磁盘空间"]]
    path = write_pdf(tmp_path / "guide.pdf", pages, "Pilot book")
    assert titled(path) == ("Pilot book", "Pilot book\n\nThe harbour is deep.\n\n磁盘空间")
    assert titled(write_pdf(path, pages, "Microsoft Word - x.doc"))[0] == "guide"


def test_a_pdf_that_cannot_be_read_says_why(tmp_path):
    path = tmp_path / "a.pdf"
    assert "scanned" in reason(write_pdf(path, [["Page 1"], []], scanned=True))
    assert "encrypted" in reason(write_pdf(path, [["Secret"]], encrypt="password"))
    assert reason(write_pdf(path, [[]])) == "no text"
    path.write_bytes(path.read_bytes()[:200])
    assert "damaged" in reason(path)


def test_a_word_file_gives_its_paragraphs_and_tables(tmp_path):
    file, path = docx.Document(), tmp_path / "a.docx"
    file.add_heading("Tides <b> & moons", 0)
    file.add_paragraph("High ").add_run("water 磁盘").bold = True
    for cell, text in zip(file.add_table(1, 2).rows[0].cells, ["left", "right"], strict=True):
        cell.text = text
    file.core_properties.title = ""
    file.save(path)
    title, text = titled(path)
    assert (title, text) == ("Tides <b> & moons", f"{title}\n\nHigh water 磁盘\n\nleft\n\nright")
    file.core_properties.title = "Almanac"
    file.save(path)
    assert titled(path) == ("Almanac", f"Almanac\n\n{text}")


def test_a_word_file_that_cannot_be_read_says_why(tmp_path):
    (path := tmp_path / "a.docx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    assert "encrypted" in reason(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(MOST_UNPACKED_BYTES + 1))
    assert "unpacks to over" in reason(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", "<cut")
    assert "damaged" in reason(path)


def test_a_page_that_is_nested_without_end_is_rejected(tmp_path):
    (path := tmp_path / "a.html").write_text("<div>x" * 1_000_000)
    assert "nested" in reason(path)
    path.write_text("<div>x</div>" * 20_000)
    assert titled(path)[1].count("x") == 20_000


def test_a_page_that_unpacks_past_the_limit_is_rejected(tmp_path):
    (path := tmp_path / "a.html.gz").write_bytes(gzip.compress(b" " * (MOST_BYTES["html"] + 1), 1))
    assert "over 32 MB" in reason(path)


@pytest.mark.parametrize(
    ("name", "source", "text"),
    [
        (
            "a.md",
            "# The *tides*\n\nSee [the moon](http://x.example) &amp; `a<b`.\n\n```sh\n# ls\n```\n",
            "The tides\n\nSee the moon & a<b.\n\n# ls",
        ),
        ("a.md", "---\ntitle: 'The tides'\ntags: [a]\n---\nHigh.\n", "The tides\n\nHigh."),
        (
            "a.rst",
            ".. _top:\n\nThe *tides*\n===========\n\n.. include:: a.rst\n\n"
            ".. function:: rise(x)\n\n   See :func:`the moon <moon>` and :py:mod:`os`.\n\n"
            ".. code-block:: sh\n   :caption: Try\n\n   ls\n",
            "The tides\n\nrise(x)\n\nSee the moon and os.\n\nls",
        ),
    ],
)
def test_markup_gives_its_title_and_goes_on_request(tmp_path, name, source, text):
    (path := tmp_path / name).write_text(source)
    assert titled(path, document="file") == ("The tides", source)
    assert titled(path, document="file", markup="remove") == ("The tides", text)


def test_a_sites_other_files_are_left_out_and_counted(tmp_path):
    files = {
        "index.html": b"<p>Home",
        "docs/a.htm": b"<p>A",
        "questions.csv": b"id,text\nq,Why\n",
        "manifest.json": b'{\n "name": "site"\n}\n',
        "search.json": b'[{"url": "/a"}]',
        "prices.csv": b"item,price\nrope,3\n",
        "download": bytes(range(128, 256)),
        "logo.png": b"\x89PNG",
        "old.doc": b"",
    }
    (tmp_path / "docs").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for link, target in {"a": "docs", "home.html": "index.html", "gone.md": "nowhere"}.items():
        (tmp_path / link).symlink_to(target)
    assert rows(tmp_path) == [("docs/a.htm", "A"), ("index.html", "Home"), ("q", "Why")]
    assert len(Inputs.find([str(tmp_path)], ReadSettings()).left_out) == 9


def test_pages_alone_are_read_once_each(tmp_path):
    (tmp_path / "_sources").mkdir()
    for name in ("a.html", "a.md", "_sources/a.rst.txt", "b.txt", "c.csv"):
        (tmp_path / name).write_text("text\nships\n")
    (tmp_path / "also.txt").symlink_to("b.txt")
    assert [id_ for id_, _ in rows(tmp_path, document="page")] == ["a.html", "b.txt"]
    (tables := tmp_path / "tables").mkdir()
    (tables / "c.csv").write_text("text\nships\n")
    with pytest.raises(UserError, match="Only pages are read"):
        rows(tables, document="page")


def test_one_page_among_tables_does_not_hide_a_wrong_column(tmp_path):
    (tmp_path / "readme.html").write_text("<p>About this export")
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("id,body\n1,Ships\n")
    with pytest.raises(UserError, match="no column 'text'"):
        rows(tmp_path)


def test_pages_are_embedded_with_their_titles(cbow, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "sea.html").write_text("<title>Sea</title><p>ship sail")
    (site / "notes.txt").write_text("violin chord")
    write_pdf(site / "food.pdf", [["bread butter"]], "Food")
    write_pdf(site / "locked.pdf", [["Secret"]], encrypt="password")
    reading, out = ReadSettings(document="file"), tmp_path / "vectors"
    collection = embed_here(cbow, site, out, reading=reading, keep=("title", "text"))
    assert read_vectors(out).to_table(["id", "title", "text"]).sort_by("id").to_pylist() == [
        {"id": "food.pdf", "title": "Food", "text": "Food\n\nbread butter"},
        {"id": "notes.txt", "title": "notes", "text": "violin chord"},
        {"id": "sea.html", "title": "Sea", "text": "Sea\n\nship sail"},
    ]
    assert collection.manifest.counts.rejected == 1
