"""The text and title of reStructuredText, also with Sphinx's roles and directives.

docutils knows none of those, so they are first rewritten as plain text.
"""

import re

from docutils import nodes
from docutils.core import publish_doctree
from docutils.parsers.rst.languages.en import directives

from wordvec.reading.page import Page, UnusableError

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,  # `include` would read any file of this machine
    "raw_enabled": False,
    "syntax_highlight": "none",
    "line_length_limit": 1 << 30,
    "report_level": 5,
    "halt_level": 5,
}
_ROLE = re.compile(r"(?<![\w:])(?::[\w.+-]+){1,2}:`[~!]?([^`<]+?)(?:\s?<[^`<>]+>)?`")
_DIRECTIVE = re.compile(r"^( *)\.\. ([\w:-]+):: *(.*)(?:\n\1 +:[\w-]+:(?: .*)?$)*", re.MULTILINE)
_CODE = {"code-block", "sourcecode", "doctest", "testcode"}
_NO_CONTENT = {"index", "toctree", "highlight", "include", "literalinclude", "raw", "currentmodule"}


def rst_page(source: str) -> Page:
    plain = _DIRECTIVE.sub(_known_directive, _ROLE.sub(r"``\1``", source))
    try:
        tree = publish_doctree(plain, settings_overrides=_SETTINGS)
    except RecursionError:
        raise UnusableError("reStructuredText that is nested too deeply") from None
    blocks = [node for node in tree.findall(nodes.TextElement) if _is_shown(node)]
    title = next((node.astext() for node in blocks if isinstance(node, nodes.title)), "")
    texts = ("\n" * isinstance(node, nodes.title) + node.astext() for node in blocks)
    return Page("\n\n".join(filter(None, texts)).strip(), title)


def _known_directive(found: re.Match[str]) -> str:
    """One that is rewritten loses its options."""
    indent, name, argument = found.groups()
    if name in _CODE:
        return f"{indent}.. code::"
    if name in _NO_CONTENT:
        return f"{indent}.. {name}"  # a comment
    return found[0] if name in directives else f"{indent}.. compound:: {argument}"


def _is_shown(node: nodes.TextElement) -> bool:
    """Of what docutils could not parse, its message is left out and the source is kept."""
    if isinstance(node.parent, nodes.TextElement) or isinstance(node, nodes.Invisible):
        return False
    is_message = isinstance(node.parent, nodes.system_message)
    return not is_message or isinstance(node, nodes.literal_block)
