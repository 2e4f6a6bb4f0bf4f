"""The text and title of Markdown."""

import re
from functools import cache

import yaml
from markdown_it import MarkdownIt

from wordvec.reading.html_text import html_fragment
from wordvec.reading.page import Page

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)


@cache
def _renderer() -> MarkdownIt:
    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def markdown_page(source: str) -> Page:
    """A title in the front matter comes before the first heading."""
    fields, source = _front_matter(source)
    page, title = html_fragment(_renderer().render(source)), fields.get("title")
    return page.titled(title) if isinstance(title, str) else page


def _front_matter(source: str) -> tuple[dict[str, object], str]:
    """The fields and the rest. Anything else between two rules is text."""
    if found := _FRONT_MATTER.match(source):
        try:
            fields = yaml.load(found[1], yaml.BaseLoader)  # which makes only strings
        except (yaml.YAMLError, RecursionError):
            return {}, source
        if isinstance(fields, dict):
            return fields, source[found.end() :]
    return {}, source
