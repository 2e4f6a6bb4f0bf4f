"""Reading a workflow file, with the KEY=VALUE arguments that override it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from wordvec.errors import UserError
from wordvec.reading.streams import read_lines
from wordvec.storage.paths import locate
from wordvec.workflow.settings import Workflow

_SECTIONS = {"read", "prepare", "cbow", "elmo", "tune", "evaluate", "nightly", "embed", "search"}
_READY = Path(__file__).with_name("ready")  # in a checkout, a link to workflows/
_NOTHING = ("null", "~")


class _Loader(yaml.BaseLoader):
    """Every value stays text until its setting says what it is, so `007` and `no` survive."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for number, (key, _) in enumerate(node.value):
            if key.value in keys[:number]:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
        return super().construct_mapping(node, deep)


def _parse(text: str, where: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except RecursionError:
        raise UserError(f"{where} is nested too deeply to be a workflow.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise UserError(f"{where}{line}: {getattr(error, 'problem', error)}.") from None


def _override(values: dict[str, Any], argument: str) -> None:
    key, equals, text = argument.partition("=")
    if not equals:
        raise UserError(f"'{argument}' is not of the form KEY=VALUE, such as cbow.dim=300.")
    *sections, name = key.replace("-", "_").split(".")
    for section in sections:
        if not isinstance(values.get(section), dict):
            values[section] = {}
        values = values[section]
    values.pop(name.replace("_", "-"), None)
    values[name] = _parse(text, key) if text.startswith(("[", "{")) else text


def _without_empty(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in ("", *_NOTHING)}


def find_workflow(name: str) -> Path:
    """A file, or else one of the workflows that come with wordvec."""
    path, ready = locate(name), {file.stem: file for file in _READY.glob("*.yaml")}
    if path.is_file():
        return path
    if name not in ready:
        raise UserError(f"{path}: no such file. The ready workflows: {', '.join(sorted(ready))}.")
    return ready[name]


def read_workflow(path: Path, overrides: Sequence[str] = ()) -> Workflow:
    return workflow_of(read_values(path), overrides)


def read_values(path: Path) -> dict[str, Any]:
    values = _parse("\n".join(read_lines(path)), path)
    if not isinstance(values, dict):
        raise UserError(f"{path} is not a workflow: it must hold keys such as input and cbow.")
    return values


def workflow_of(values: dict[str, Any], overrides: Sequence[str]) -> Workflow:
    for argument in overrides:
        _override(values, argument)
    for section in _SECTIONS & values.keys():
        if values[section] in ("", "true", "on", True):
            values[section] = {}
        elif values[section] in ("false", "off", False):
            del values[section]
        elif isinstance(values[section], dict):
            values[section] = _without_empty(values[section])
    return Workflow.parse(_without_empty(values))
