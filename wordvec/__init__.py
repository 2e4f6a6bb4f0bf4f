"""Word and document vectors from your own text. Each name is imported when it is first used."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from wordvec.moved import MovedModules

_HOMES = {
    "CbowModel": "models.cbow_model",
    "Changes": "collection.changes",
    "DamagedError": "errors",
    "ElmoModel": "models.elmo_model",
    "ElmoModule": "elmo.module",
    "Hit": "search.hits",
    "Neighbour": "cbow.vectors",
    "OutageError": "errors",
    "Prediction": "models.prediction",
    "ScalarMix": "elmo.scalar_mix",
    "Searcher": "search.searcher",
    "UserError": "errors",
    "embed": "library.workflows",
    "fuse": "search.fusion",
    "load": "api",
    "read_changes": "api",
    "read_vectors": "api",
    "run": "library.workflows",
    "train_cbow": "library.training",
    "train_elmo": "library.training",
    "tune": "library.training",
}
__all__ = [
    "CbowModel",
    "Changes",
    "DamagedError",
    "ElmoModel",
    "ElmoModule",
    "Hit",
    "Neighbour",
    "OutageError",
    "Prediction",
    "ScalarMix",
    "Searcher",
    "UserError",
    "embed",
    "fuse",
    "load",
    "read_changes",
    "read_vectors",
    "run",
    "train_cbow",
    "train_elmo",
    "tune",
]

if TYPE_CHECKING:
    from wordvec.api import load, read_changes, read_vectors
    from wordvec.cbow.vectors import Neighbour
    from wordvec.collection.changes import Changes
    from wordvec.elmo.module import ElmoModule
    from wordvec.elmo.scalar_mix import ScalarMix
    from wordvec.errors import DamagedError, OutageError, UserError
    from wordvec.library.training import train_cbow, train_elmo, tune
    from wordvec.library.workflows import embed, run
    from wordvec.models.cbow_model import CbowModel
    from wordvec.models.elmo_model import ElmoModel
    from wordvec.models.prediction import Prediction
    from wordvec.search.fusion import fuse
    from wordvec.search.hits import Hit
    from wordvec.search.searcher import Searcher
else:  # a type checker that saw this function would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'wordvec' has no attribute '{name}'")
        return getattr(import_module(f"wordvec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


sys.meta_path.append(MovedModules())
