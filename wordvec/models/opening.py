"""Opening a model of either kind, and finishing one that has just been made."""

import warnings
from typing import TYPE_CHECKING

from wordvec.corpus.corpus import Corpus
from wordvec.models.gpu_trial import fallback_note, gpu_fault
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder
from wordvec.training.settings import Device

if TYPE_CHECKING:
    from wordvec.models.cbow_model import CbowModel
    from wordvec.models.elmo_model import ElmoModel


def open_embedder(model: ModelFolder, device: Device = "cpu") -> "CbowModel | ElmoModel":
    """CBOW looks its vectors up on the CPU, whatever the device."""
    if model.manifest.kind == "cbow":
        from wordvec.models.cbow_model import CbowModel

        return CbowModel(model)
    from wordvec.models.elmo_model import ElmoModel

    return ElmoModel(model, _tried(device))


def _tried(device: Device) -> Device:
    """`cpu`, or `cuda` once the GPU has passed its trial."""
    if device == "cpu":
        return "cpu"
    import torch

    if device == "auto" and not torch.cuda.device_count():
        return "cpu"
    if fault := gpu_fault():
        warnings.warn(fallback_note(fault, device), stacklevel=4)
        return "cpu"
    return "cuda"


def finish(model: ModelFolder, corpus: Corpus | None = None, device: Device = "cpu") -> ModelFolder:
    """Give a new model its search terms, its pooling statistics if it has none yet, and its id."""
    rules = {"terms": "stems", "tokens_in_context": True}
    model = ModelFolder(model.folder, model.manifest.model_copy(update=rules))
    if model.has("pooling"):
        return model.identified()
    embedder = open_embedder(model, device)
    pooling = embedder.fitted_pooling(corpus) if corpus else embedder.pooling
    files = model.manifest.files | pooling.write(model.folder, key_of(model.manifest.inputs))
    return ModelFolder(
        model.folder, model.manifest.model_copy(update={"files": files})
    ).identified()
