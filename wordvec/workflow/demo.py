"""`demo`: the whole workflow on the docstrings of this Python's standard library."""

import ast
import json
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

from wordvec.storage.files import key_of, write_text
from wordvec.storage.manifest import Manifest
from wordvec.storage.output import writing
from wordvec.workflow.settings import Workflow

_LEFT_OUT = {"test", "tests", "site-packages", "dist-packages", "idlelib", "lib2to3", "encodings"}
_FEWEST_WORDS = 8
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class DocumentsManifest(Manifest):
    NOUN = "documents"
    VERSION = 1

    def paths(self) -> set[str]:
        return set()


def _docstrings(node: ast.Module | _DEFINITIONS, name: str) -> Iterator[tuple[str, str]]:
    if len((text := ast.get_docstring(node) or "").split()) >= _FEWEST_WORDS:
        yield name, text
    for child in node.body:
        if isinstance(child, _DEFINITIONS):
            yield from _docstrings(child, f"{name}.{child.name}")


def library_docstrings() -> dict[str, str]:
    """By qualified name. The modules are parsed, not imported."""
    root, found = Path(sysconfig.get_path("stdlib")), dict[str, str]()
    tops = [path for path in root.iterdir() if path.name not in _LEFT_OUT]
    for path in sorted(file for top in tops for file in (top, *top.rglob("*.py"))):
        parts = path.relative_to(root).with_suffix("").parts
        if path.suffix == ".py" and not _LEFT_OUT & set(parts):
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(path.read_bytes())
            found |= dict(_docstrings(module, ".".join(parts).removesuffix(".__init__")))
    return found


def demo_workflow(workdir: Path) -> Workflow:
    """Writes the documents. Time budgets keep the demo short on a slow machine too."""
    documents, key = workdir / "documents" / "docstrings.jsonl", key_of(sysconfig.get_paths())
    with writing(documents.parent, DocumentsManifest) as output:
        if not (output.finished(key) and documents.exists()):
            rows = ({"id": name, "text": text} for name, text in library_docstrings().items())
            write_text(documents, "".join(json.dumps(row) + "\n" for row in rows))
            output.commit(DocumentsManifest(inputs=key))
    queries = ["compress a file", "run a command and capture its output", "parse a date"]
    return Workflow.parse(
        {
            "name": "demo",
            "workdir": str(workdir),
            "input": str(documents),
            "read": {"text_column": ["id", "text"]},
            "cbow": {"epochs": 40, "min_count": 5},
            "elmo": {"max_minutes": 0.5},
            "tune": {"max_minutes": 0.2},
            "evaluate": {},
            "embed": {"keep": "text"},
            "search": {"queries": queries, "words": ["socket", "directory"], "top": 4},
        }
    )
