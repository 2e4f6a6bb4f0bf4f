"""Recording a model that a single command made in MLflow."""

from collections.abc import Mapping

from wordvec.registry.runs import tracked
from wordvec.registry.store import Store
from wordvec.registry.versions import make_champion, register
from wordvec.shown import say
from wordvec.storage.model_folder import ModelFolder


def record(name: str, model: ModelFolder, metrics: Mapping[str, float] | None = None) -> str:
    """Returns the version. Evaluating a model does not make it the champion."""
    store = Store.of()
    with tracked(store, name, model.manifest.id) as run:
        run.log_model(model.manifest)
        uri = register(run, name, model)
        if metrics is None:
            make_champion(run.client, uri)
        else:
            run.log_metrics(model.manifest.kind, metrics)
    say(f"register: {uri} in {store}")
    return uri
