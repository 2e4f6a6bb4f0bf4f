"""The script that MLflow stores as a model's code, in place of a pickle.

It may be run beside a later release, so it uses only wordvec's public names.
"""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

import wordvec


class ServedModel(PythonModel):
    """Texts in, their vectors out. The parameter `documents` says that they are not queries."""

    def load_context(self, context: Any) -> None:
        self._model = wordvec.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: list[str], params: Any = None) -> np.ndarray:
        if params and params["documents"]:
            return self._model.encode_documents(model_input)
        return self._model.encode(model_input)


set_model(ServedModel())
