"""From a call's keyword arguments to settings."""

import os
from collections.abc import Mapping
from typing import Any, TypeVar

from wordvec.errors import UserError, suggestion
from wordvec.settings import Settings

S = TypeVar("S", bound=Settings)

_GENSIM_NAMES = {
    "vector_size": "dim",
    "size": "dim",
    "negative": "negatives",
    "alpha": "learning_rate, which is best left at its default",
    "iter": "epochs",
    "sg": "architecture='skipgram'",
    "max_final_vocab": "max_vocab",
}


def plain(value: Any) -> Any:
    """With paths as strings, as a workflow file has them."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class Keywords:
    """Each belongs to one of several kinds of settings."""

    def __init__(self, given: Mapping[str, Any], *kinds: type[Settings]) -> None:
        known = [name for kind in kinds for name in kind.model_fields]
        for name in given:
            if name not in known:
                ours = _GENSIM_NAMES.get(name)
                advice = f"Use {ours}." if ours else suggestion(name, known)
                raise UserError(f"unknown setting '{name}'. {advice}")
        self._given = {name: plain(value) for name, value in given.items() if value is not None}

    def of(self, kind: type[S]) -> S:
        return kind.parse({k: v for k, v in self._given.items() if k in kind.model_fields})
