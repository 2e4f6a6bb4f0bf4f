"""The text and title of HTML."""

import re
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from wordvec.reading.page import Page, UnusableError

_NEVER_SHOWN = "script, style, template, noscript, svg, iframe, select, button, rt, rp"
_NAVIGATION = ", ".join(
    [
        "nav, [role=navigation], [role=search], [role=banner], [role=contentinfo]",
        "body > footer, #footer, div.footer, #sidebar, .breadcrumb, .breadcrumbs, .navbar",
        ".navheader, .navfooter, div.toc, #toc, .toctree-wrapper, .sphinxsidebar",  # in manuals
        "a.headerlink, a.anchor, a.skip-link, .mw-editsection",  # beside headings
    ]
)
_HEADINGS = "h1, h2, h3, h4, h5, h6, dt[id]"  # a term that links can name, such as a function
_PARAGRAPHS = (
    "p, div, h1, h2, h3, h4, h5, h6, pre, blockquote, ul, ol, dl, dt, table, caption, hr, section, "
    "article, main, header, footer, aside, figure, figcaption, address, details, summary, form, "
    "fieldset, legend, center"
)
_LINES = "br, li, dd, tr"
_NESTING_TAG = re.compile(r"<(/?)(?:article|blockquote|div|nav|ol|pre|section|span|ul)\b", re.I)
_DEEPEST = 10_000

# Noncharacters mark the breaks while the source's own white space is collapsed.
_HEADING, _PARAGRAPH, _LINE, _KEPT_SPACE = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_AS_IT_IS = str.maketrans({"\n": _LINE, " ": _KEPT_SPACE, "\t": _KEPT_SPACE})
_SPACES = re.compile(r"\s+")
_BREAKS = re.compile(f"[ {_KEPT_SPACE}]?[{_HEADING}-{_LINE}][ {_HEADING}-{_LINE}]*")


def html_page(html: str) -> Page:
    """A whole page, without its navigation. Its text begins with its title or its heading."""
    _check_depth(html)
    tree = LexborHTMLParser(html)
    named = _one_line(tree.css_first("head > title"))
    if tree.body is None:  # a set of frames
        return Page("", named)
    _remove(tree.body.css(_NEVER_SHOWN))
    mains = tree.body.css("main, [role=main]")
    enclosing = _enclosing(mains[0] if mains else tree.body)  # of these, some are named `navbar`
    _remove([node for node in tree.body.css(_NAVIGATION) if node.mem_id not in enclosing])
    content = mains[0] if len(mains) == 1 and mains[0].text().strip() else tree.body
    heading = _one_line(content.css_first("h1"))
    return Page(_text(content), heading).titled(named)


def html_fragment(html: str) -> Page:
    """A piece of HTML that is all content. Its title is its first heading."""
    body = LexborHTMLParser(f"<body>{html}").body
    assert body is not None
    _remove(body.css("script, style"))
    heading = _one_line(body.css_first("h1, h2, h3"))
    return Page(_text(body), heading)


def without_html(text: str) -> str:
    """For a text that may hold some HTML. Its own paragraphs stay."""
    if "<" not in text and "&" not in text:
        return text
    return html_fragment(text.replace("\n\n", f" {_PARAGRAPH} ")).text


def _check_depth(html: str) -> None:
    """Parsing takes time by the square of the depth."""
    if html.count("<") > _DEEPEST:
        depths = accumulate(-1 if slash else 1 for slash in _NESTING_TAG.findall(html))
        if max(depths, default=0) > _DEEPEST:
            raise UnusableError(f"HTML that is nested more than {_DEEPEST:,} levels deep")


def _enclosing(node: LexborNode | None) -> set[int]:
    """The ids of the node and of all above it."""
    ids = set()
    while node is not None:
        ids.add(node.mem_id)
        node = node.parent
    return ids


def _remove(nodes: list[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)


def _one_line(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""


def _text(content: LexborNode) -> str:
    for block in content.css("pre:not(pre pre)"):
        for node in list(block.traverse(include_text=True)):
            if node.text_content:
                node.replace_with(node.text_content.translate(_AS_IT_IS))
    marks = {_HEADINGS: _HEADING, _PARAGRAPHS: _PARAGRAPH, _LINES: _LINE, "td, th": " "}
    for selector, mark in marks.items():
        for node in content.css(selector):
            node.insert_before(mark)
            if mark == _PARAGRAPH:
                node.insert_after(mark)
    text = _BREAKS.sub(_as_break, _SPACES.sub(" ", content.text()))
    return text.replace(_KEPT_SPACE, " ").strip()


def _as_break(marks: re.Match[str]) -> str:
    if _HEADING in marks[0]:
        return "\n\n\n"
    return "\n\n" if _PARAGRAPH in marks[0] or marks[0].count(_LINE) > 1 else "\n"
