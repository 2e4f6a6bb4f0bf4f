"""The modules that stored MLflow models import, under the names that they had when stored.

MLflow keeps a script with each model. Those of releases 0.1 and 0.2 import two inner modules, and
a process that has imported wordvec looks for them here, not in the model's own copy of the code.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_NEW_NAMES = {
    "wordvec.retrieval": "wordvec.models",
    "wordvec.retrieval.models": "wordvec.models.opening",
    "wordvec.training.model_folder": "wordvec.storage.model_folder",
}


class MovedModules:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self: Any, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEW_NAMES else None

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's usual empty module will do, as it is replaced at once."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_NEW_NAMES[module.__name__])
