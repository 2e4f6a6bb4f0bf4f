"""Flags from settings: each field becomes one, with the text under the field as its help."""

import argparse
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, TypeVar, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from wordvec.errors import UserError, suggestion
from wordvec.settings import Settings

S = TypeVar("S", bound=Settings)


class Parser(argparse.ArgumentParser):
    """A mistake is one message. Flags cannot be shortened, so that new ones break no script."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")

    def _get_value(self, action: argparse.Action, arg_string: str) -> Any:
        """argparse would replace the message of a `ValueError` with its own."""
        return action.type(arg_string) if callable(action.type) else arg_string

    def parse(self, words: list[str]) -> argparse.Namespace:
        known = self._option_string_actions
        for word in words[: words.index("--")] if "--" in words else words:
            flag = word.partition("=")[0]
            if flag.startswith("--") and " " not in flag and flag not in known:
                raise UserError(f"unknown flag {flag}. {suggestion(flag, known)}")
        return self.parse_args(words) if "--" in words else self.parse_intermixed_args(words)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def bare_type(field: FieldInfo) -> Any:
    if get_origin(field.annotation) in {Union, UnionType}:
        return next(option for option in get_args(field.annotation) if option is not NoneType)
    return field.annotation


def help_of(field: FieldInfo) -> str:
    default = " ".join(field.default) if isinstance(field.default, tuple) else field.default
    shown = "" if default is None or default is False or default == "" else f" Default: {default}."
    return f"{field.description}{shown}"


def add_flags(parser: Parser, *kinds: type[Settings]) -> None:
    for name, field in (item for kind in kinds for item in kind.model_fields.items()):
        bare, options = bare_type(field), dict[str, Any]()
        if bare is bool:
            options["action"] = argparse.BooleanOptionalAction
        elif get_origin(bare) is Literal:
            options["metavar"] = "|".join(get_args(bare))
        elif isinstance(extra := field.json_schema_extra, dict):
            options = {"nargs": 2, "metavar": tuple(extra["metavar"])}  # type: ignore[arg-type]
        else:
            options["metavar"] = "N" if bare in {int, float} else name.rpartition("_")[2].upper()
            options["action"] = "append" if get_origin(bare) is tuple else "store"
        text = help_of(field).replace("%", "%%")
        parser.add_argument(_flag(name), default=argparse.SUPPRESS, help=text, **options)


def settings_of(args: argparse.Namespace, kind: type[S]) -> S:
    try:
        return kind.parse({k: v for k, v in vars(args).items() if k in kind.model_fields})
    except UserError as error:
        name, _, message = str(error).partition(": ")
        raise UserError(
            f"{_flag(name)}: {message}" if name in kind.model_fields else error
        ) from None
