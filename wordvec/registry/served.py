"""The script that MLflow stores as a model's code, in place of a pickle."""

from typing import Any

import numpy as np
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from wordvec.models.opening import open_embedder
from wordvec.storage.model_folder import ModelFolder


class Encoder(PythonModel):
    """Texts in, their vectors out."""

    def load_context(self, context: Any) -> None:
        self._model = open_embedder(ModelFolder.open(context.artifacts["model"]), "auto")

    def predict(self, context: Any, model_input: list[str], params: Any = None) -> np.ndarray:
        return self._model.encode(model_input)


set_model(Encoder())
