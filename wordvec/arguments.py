"""Checks on the arguments of public calls. A string is a sequence too, so Python lets it pass."""

import reprlib
from collections.abc import Iterable


def one_string(value: object, call: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{call} takes one string, not {reprlib.repr(value)}")
    return value


def strings(values: Iterable[str], call: str, what: str, advice: str = "") -> list[str]:
    """`what` is a plural. `advice` is for whoever gives a single string."""
    if isinstance(values, str | bytes):
        raise TypeError(f"{call} takes a list of {what}, not one string{advice}")
    listed = list(values)
    if not all(issubclass(kind, str) for kind in set(map(type, listed))):
        wrong = next(value for value in listed if not isinstance(value, str))
        raise TypeError(f"{call} takes {what} as strings, not {reprlib.repr(wrong)}")
    return listed


def tokens(values: Iterable[str], call: str) -> list[str]:
    return strings(values, call, "tokens", "; make one with model.tokenize(text)")


def token_lists(sentences: Iterable[Iterable[str]], call: str) -> list[list[str]]:
    listed = [sentences] if isinstance(sentences, str) else list(sentences)
    if any(isinstance(sentence, str) for sentence in listed):
        raise TypeError(f"{call} takes lists of tokens; make one with model.tokenize(text)")
    return [tokens(sentence, call) for sentence in listed]
