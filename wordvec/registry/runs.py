"""One MLflow run for one result. Logging the same things again changes nothing."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wordvec.registry.store import Store
from wordvec.storage.model_folder import ModelManifest
from wordvec.storage.output import LEASE

OWNER = "wordvec.owner"
"""A tag on the versions and the runs of a workflow: a hash of its work folder."""

_KEY, _OUTCOME = "wordvec.inputs", "outcome"
_LONGEST_VALUE = 6000
_FOR_TRAINING = {"mlflow.experimentKind": "custom_model_development"}  # it opens at its runs


@dataclass(frozen=True)
class Run:
    store: Store
    client: Any
    info: Any

    @property
    def id(self) -> str:
        return str(self.info.run_id)

    def log_settings(self, prefix: str, settings: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        logged = self.client.get_run(self.id).data.params
        params = [Param(f"{prefix}.{k}", str(v)[:_LONGEST_VALUE]) for k, v in settings.items()]
        self.client.log_batch(self.id, params=[p for p in params if p.key not in logged])

    def log_metrics(self, prefix: str, metrics: Mapping[str, float]) -> None:
        self._log([(f"{prefix}/{name}", value, 0) for name, value in metrics.items()])

    def log_model(self, model: ModelManifest) -> None:
        """Its settings, corpus, loss curves and figures."""
        stages = {model.kind: model.training, f"{model.kind}/tune": model.tuning}
        for prefix, stage in stages.items():
            if stage:
                settings = stage.settings | {"corpus": stage.corpus}
                self.log_settings(prefix.replace("/", "."), settings)
                self._log(
                    [
                        (f"{prefix}/{name}", getattr(point, name), point.tokens)
                        for point in stage.progress.curve
                        for name in ("loss", "tokens_per_second")
                    ]
                )
        self.log_metrics(model.kind, model.metrics)

    def conclude(self, outcome: str, description: str, tags: Mapping[str, str]) -> None:
        """It ends now, however long ago its models were logged."""
        self.client.update_run(self.id, name=_run_name(self.info.start_time, outcome))
        for key, value in {**tags, _OUTCOME: outcome, "mlflow.note.content": description}.items():
            self.client.set_tag(self.id, key, value[:_LONGEST_VALUE])
        self.client.set_terminated(self.id)

    @property
    def is_concluded(self) -> bool:
        return _OUTCOME in self.client.get_run(self.id).data.tags

    def log_file(self, path: Path) -> None:
        self.client.log_artifact(self.id, str(path))

    def _log(self, points: list[tuple[str, float, int]]) -> None:
        from mlflow.entities import Metric

        # MLflow drops a point that it has already, if the time is the same too.
        metrics = [
            Metric(re.sub(r"[^\w\-. /]", "_", name), value, self.info.start_time, step)
            for name, value, step in points
        ]
        self.client.log_batch(self.id, metrics=metrics)


def _experiment(client: Any, store: Store, name: str) -> str:
    if found := client.get_experiment_by_name(name):
        return str(found.experiment_id)
    if store.file is None:
        return str(client.create_experiment(name, tags=_FOR_TRAINING))
    (artifacts := store.file.parent / "mlartifacts").mkdir(exist_ok=True)
    (artifacts / LEASE).touch()  # or an input folder around it would bring its text files
    return str(client.create_experiment(name, artifacts.as_uri(), _FOR_TRAINING))


def _run_name(start_time: int, what: str) -> str:
    """Short, as MLflow's table shows about twenty characters."""
    return f"{datetime.fromtimestamp(start_time / 1000, UTC):%Y-%m-%d} {what}"


@contextmanager
def tracked(store: Store, name: str, key: str, began: datetime | None = None) -> Iterator[Run]:
    """The run of the experiment `name` for the result `key`; it is created if there is none."""
    with store.connected() as client:
        experiment = _experiment(client, store, name)
        found = client.search_runs([experiment], f"tags.`{_KEY}` = '{key}'", max_results=1)
        if found:
            run = found[0]
        else:
            start = round(1000 * (began or datetime.now(UTC)).timestamp())
            run = client.create_run(experiment, start, {_KEY: key}, _run_name(start, name))
        yield Run(store, client, run.info)
        if run.info.status != "FINISHED":
            client.set_terminated(run.info.run_id)


def try_writing(store: Store, name: str) -> None:
    """Log a file to a run of its own, which is deleted again."""
    with store.connected() as client:
        run_id = client.create_run(_experiment(client, store, name)).info.run_id
        try:
            client.log_text(run_id, "", "check.txt")
        finally:
            client.delete_run(run_id)
