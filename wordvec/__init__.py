"""Word and document vectors from your own text. Each name is imported when it is first used."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wordvec.moved import MovedModules

if TYPE_CHECKING:
    from wordvec.api import load, read_changes, read_vectors
    from wordvec.elmo.scalar_mix import ScalarMix
    from wordvec.errors import UserError

__all__ = ["ScalarMix", "UserError", "load", "read_changes", "read_vectors"]

_HOMES = {"ScalarMix": "elmo.scalar_mix", "UserError": "errors"}

sys.meta_path.append(MovedModules())


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'wordvec' has no attribute '{name}'")
    return getattr(import_module(f"wordvec.{_HOMES.get(name, 'api')}"), name)
