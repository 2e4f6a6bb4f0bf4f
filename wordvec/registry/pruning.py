"""Deleting a workflow's old versions and reports from MLflow. Figures are never deleted."""

import json
import socket
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wordvec.collection.collection import CollectionManifest
from wordvec.errors import UserError
from wordvec.registry.runs import OWNER
from wordvec.registry.store import Store, StoreError
from wordvec.registry.versions import MODEL_ID, cache_of, versions_of
from wordvec.shown import without_credentials
from wordvec.storage.files import key_of, remove_folder
from wordvec.storage.manifest import MANIFEST
from wordvec.storage.paths import filesystem_of, locate

REPORT = "report.html"

_USED_BY, _REPORT_DELETED = "wordvec.used_by.", "wordvec.report_deleted"


def owner_of(workdir: Path, *, nightly: bool) -> str:
    return key_of(str(workdir), nightly)


def note_collection(store: Store, uri: str, folder: Path) -> None:
    """Tag a version with a collection that is about to use it. A reader may lack the right to."""
    _, name, version = uri.split("/")
    place = {"host": None if filesystem_of(folder) else socket.gethostname(), "folder": str(folder)}
    with suppress(StoreError), store.connected() as client:
        client.set_model_version_tag(name, version, _USED_BY + key_of(place), json.dumps(place))


def named_by(folder: Path) -> set[str]:
    """The sources of a collection's model, and of the one that a rollback would publish."""
    if not (folder / MANIFEST).exists():
        return set()
    manifest = CollectionManifest.read(folder)
    return {one.model_source for one in (manifest, manifest.fallback) if one}


class Pruned(NamedTuple):
    deleted: list[str]
    in_use: list[str]
    """The versions that would have been deleted too."""


@dataclass(frozen=True)
class Pruner:
    client: Any
    store: Store
    workflow: str
    """Its name, which is also its experiment's."""
    workdir: Path
    earlier: bool
    """Whether it also prunes what plain runs logged, and what has no owner in its experiment."""

    def prune_versions(self, name: str, keep: int, live: Collection[str]) -> Pruned:
        """Keep the newest. `live` has the versions that the workflow's own collection names."""
        pruned = Pruned([], [])
        own = [version for version in versions_of(self.client, name) if self._made(version)]
        for version in own[keep:]:
            uri = f"models:/{name}/{version.version}"
            if uri in live or self._is_in_use(version, uri):
                pruned.in_use.append(uri)
                continue
            # Files first: should this be cut short, the version still tells where they are.
            self._delete_file(version.run_id, version.source.rpartition("/")[2])
            remove_folder(cache_of(version))
            self.client.delete_model_version(name, version.version)
            pruned.deleted.append(uri)
        return pruned

    def prune_reports(self, keep: int) -> int:
        """Keep the newest. Returns how many were deleted."""
        # The tag spares a night from looking at all past runs' files. A purge looks anyway.
        runs = (run for run in self._runs() if keep == 0 or _REPORT_DELETED not in run.data.tags)
        own = [run for run in runs if self._has_file(run.info.run_id, REPORT)]
        for run in own[keep:]:
            self._delete_file(run.info.run_id, REPORT)
            if run.info.lifecycle_stage == "active":
                self.client.set_tag(run.info.run_id, _REPORT_DELETED, "true")
        return len(own[keep:])

    @cached_property
    def _experiment(self) -> str | None:
        found = self.client.get_experiment_by_name(self.workflow)
        return found and found.experiment_id

    def _runs(self) -> Iterator[Any]:
        """This workflow's, the newest first. One that was deleted in MLflow still has its files."""
        from mlflow.entities import ViewType

        token = None
        while self._experiment:
            page = self.client.search_runs(
                [self._experiment], "tags.`wordvec.inputs` != ''", ViewType.ALL, page_token=token
            )
            yield from (run for run in page if self._owns(run.data.tags))
            if not (token := page.token):
                return

    def _owns(self, tags: dict[str, str]) -> bool:
        if tags.get(OWNER) == owner_of(self.workdir, nightly=True):
            return True
        return self.earlier and tags.get(OWNER) in {None, owner_of(self.workdir, nightly=False)}

    def _made(self, version: Any) -> bool:
        model_id = version.tags.get(MODEL_ID, "")
        if not self._owns(version.tags) or not version.run_id or not model_id.isalnum():
            return False
        run = self.client.get_run(version.run_id).info
        is_as_logged = version.source == f"{run.artifact_uri}/model-{model_id}"
        return bool(is_as_logged and run.experiment_id == self._experiment)

    def _is_in_use(self, version: Any, uri: str) -> bool:
        aliased = self.client.get_registered_model(version.name).aliases.values()
        if str(version.version) in map(str, aliased):
            return True
        # A copy under another name, or registered from the same run, shares the files.
        of_its_run = self.client.search_model_versions(f"run_id = '{version.run_id}'")
        if sum(other.source in {uri, version.source} for other in of_its_run) > 1:
            return True
        places = (json.loads(v) for tag, v in version.tags.items() if tag.startswith(_USED_BY))
        return any(_may_name(place, uri) for place in places)

    def _has_file(self, run_id: str, path: str) -> bool:
        return any(file.path == path for file in self.client.list_artifacts(run_id))

    def _delete_file(self, run_id: str, path: str) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        if not self._has_file(run_id, path):
            return
        where = self.client.get_run(run_id).info.artifact_uri
        try:
            get_artifact_repository(where, tracking_uri=self.store.uri).delete_artifacts(path)
        except Exception as error:  # each kind of storage has its own
            raise StoreError(without_credentials(f"{where}/{path} stays: {error}")) from None


def _may_name(place: dict[str, str], uri: str) -> bool:
    """A collection that cannot be seen from here is taken to be live."""
    try:
        folder = locate(place["folder"])
        if place["host"] not in {None, socket.gethostname()} and not folder.exists():
            return True
        return uri in named_by(folder)
    except (UserError, OSError):
        return True
