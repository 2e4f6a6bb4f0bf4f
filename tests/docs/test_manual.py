import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import wordvec
from tests.support import ROOT, documents
from wordvec.cli.flags import bare_type, help_of
from wordvec.settings import Settings
from wordvec.training.settings import TrainSettings
from wordvec.workflow.settings import Workflow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def reference():
    """The tables of docs/settings.md. `python -m tests.docs.test_manual` prints them."""
    fields = Workflow.model_fields
    sections = {
        name: kind
        for name, field in fields.items()
        if isinstance(kind := bare_type(field), type) and issubclass(kind, Settings)
    }
    training = TrainSettings.model_fields
    tables = {
        "Top level": {name: field for name, field in fields.items() if name not in sections},
        "`cbow`, `elmo` and `tune`": training,
    } | {
        f"`{name}`": {
            key: field
            for key, field in kind.model_fields.items()
            if name not in {"cbow", "elmo", "tune"} or key not in training
        }
        for name, kind in sections.items()
    }
    return "\n".join(
        f"## {title}\n\n| Key | Meaning |\n| --- | --- |\n"
        + "".join(f"| `{key}` | {help_of(field)} |\n" for key, field in table.items())
        for title, table in tables.items()
    )


def test_the_reference_lists_the_settings_as_they_are():
    assert (ROOT / "docs/settings.md").read_text().endswith(reference())


def test_the_python_page_lists_every_public_name():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in wordvec.__all__ if f"`{name}" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_commands_and_python_of_the_manual_work_in_order(cli, workdir):
    """Every `console` and `python` block. Small sizes keep it short."""
    Path("my-documents").mkdir()
    for row in documents(40):
        Path("my-documents", f"{row['id']}.txt").write_text(row["text"])
    Path("workflows").symlink_to(ROOT / "workflows")
    small = {"run": ["cbow.dim=16"], "train cbow": ["--dim", 16], "train elmo": ["--epochs", 1]}
    ran, names = 0, {}
    pages = ("README.md", "docs/search.md", "docs/commands.md", "docs/tuning.md")
    pages += ("docs/python.md", "docs/migrating.md")
    for page in (ROOT / name for name in pages):
        for kind, block in re.findall(
            r"```(console|python)\n(.*?)```", page.read_text(), re.DOTALL
        ):
            if kind == "python":
                exec(block, names)
                continue
            for line in re.findall(r"^(?:\.venv/bin/)?wordvec (?!serve)(.*)", block, re.MULTILINE):
                extra = next(
                    (flags for start, flags in small.items() if line.startswith(start)), []
                )
                printed = cli(*shlex.split(line, comments=True), *extra)
                assert printed.code == 0, (line, printed.err)
                ran += 1
    assert ran > 8


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("benchmarks/[!_]*.py")))
def test_every_benchmark_finds_what_it_imports(name):
    assert import_module(f"benchmarks.{name}").__doc__


if __name__ == "__main__":
    print(reference(), end="")
