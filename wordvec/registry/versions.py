"""Registered models: adding a version, moving the champion, and fetching one."""

import os
import re
import sys
from contextlib import suppress
from importlib.metadata import version as installed
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wordvec.errors import UserError
from wordvec.registry.runs import OWNER, Run
from wordvec.registry.store import Store
from wordvec.storage.manifest import MANIFEST
from wordvec.storage.model_folder import ModelFolder

CHAMPION = "champion"

MODEL_ID, _GATED = "wordvec.model_id", "wordvec.gated"
_URI = re.compile(r"models:/(?P<name>[^/@]+)(@(?P<alias>[\w-]+)|/(?P<version>\d+|latest))")
_PACKAGE = Path(__file__).parents[1]
_TO_ENCODE = (
    "mlflow",
    "filelock",
    "numpy",
    "pyarrow",
    "pydantic",
    "safetensors",
    "scipy",
    "xxhash",
)
_TO_CUT_TEXT = ("opencc", "pystemmer", "rjieba")
_LIBRARIES = {
    "cbow": (*_TO_ENCODE, *_TO_CUT_TEXT),
    "elmo": (*_TO_ENCODE, *_TO_CUT_TEXT, "numba", "torch"),
}


def versions_of(client: Any, name: str, condition: str = "") -> list[Any]:
    """The newest first."""
    query = f"name = '{name}'{condition}"
    return list(client.search_model_versions(query, order_by=["version_number DESC"]))


def register(run: Run, name: str, model: ModelFolder, owner: str | None = None) -> str:
    """The model's version under this name, which is added unless it is there: `models:/NAME/N`."""
    client, id_ = run.client, model.manifest.id
    if found := versions_of(client, name, f" AND tags.`{MODEL_ID}` = '{id_}'"):
        return f"models:/{name}/{found[0].version}"
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    with TemporaryDirectory(prefix="wordvec-") as folder:
        _save_pyfunc(model.copy_to(Path(folder, "model")), Path(folder, "pyfunc"))
        client.log_artifacts(run.id, os.path.join(folder, "pyfunc"), f"model-{id_}")
    source = f"{run.info.artifact_uri}/model-{id_}"
    tags = {MODEL_ID: id_, OWNER: owner} if owner else {MODEL_ID: id_}
    added = client.create_model_version(name, source, run.id, tags=tags)
    return f"models:/{name}/{added.version}"


def _save_pyfunc(model: ModelFolder, path: Path) -> None:
    import mlflow.pyfunc
    from mlflow.types import ParamSchema, ParamSpec

    pins = [f"{n}=={installed(n).partition('+')[0]}" for n in _LIBRARIES[model.manifest.kind]]
    search_path = list(sys.path)
    mlflow.pyfunc.save_model(
        path,
        python_model=str(_PACKAGE / "registry" / "served.py"),
        artifacts={"model": str(model.folder)},
        code_paths=[str(_PACKAGE)],
        pip_requirements=pins,
    )
    sys.path[:] = search_path  # MLflow adds its copy of the code, which is about to go
    saved = mlflow.models.Model.load(str(path))  # the type hints gave a signature, without params
    saved.signature.params = ParamSchema([ParamSpec("documents", "boolean", False)])
    saved.save(str(path / "MLmodel"))


def make_champion(client: Any, uri: str, *, gated: bool = False) -> None:
    """Once a gate has chosen a name's champion, nothing but a gate or a rollback moves it."""
    _, name, version = uri.split("/")
    if gated:
        client.set_registered_model_tag(name, _GATED, "true")
    if gated or _GATED not in client.get_registered_model(name).tags:
        client.set_registered_model_alias(name, CHAMPION, version)


def _look_up(store: Store, wanted: re.Match[str]) -> Any:
    """The version that the URI means, or `None` if the store has no such version."""
    name, alias, number = wanted.group("name", "alias", "version")
    with store.connected() as client:
        versions = versions_of(client, name)
        if not versions:
            return None
        if "latest" in {alias, number}:
            return versions[0]
        if alias:
            number = client.get_registered_model(name).aliases.get(alias)
    by_number = {int(version.version): version for version in versions}
    return None if number is None else by_number.get(int(number))


def fetch(uri: str, workdir: Path | None = None) -> tuple[ModelFolder, str, Store]:
    """The model, the exact version that the URI means now, and where that is registered."""
    if not (wanted := _URI.fullmatch(uri)) or "'" in uri:
        raise UserError(f"{uri}: write models:/NAME@ALIAS or models:/NAME/VERSION.")
    stores = Store.to_search(workdir)
    found = {store: version for store in stores if (version := _look_up(store, wanted))}
    if len(found) != 1 and not (workdir and Store.of(workdir) in found):
        where = ", ".join(map(str, found or stores)) or "any store below ./runs"
        raise UserError(
            f"{uri} is {'in each of' if found else 'not in'} {where}. Set MLFLOW_TRACKING_URI to "
            "the store that you mean."
        )
    store, version = next(iter(found.items()))
    if not re.fullmatch("[0-9a-f]{16}", version.tags.get(MODEL_ID, "")):
        raise UserError(f"{uri} was not registered by wordvec.")
    return _download(store, version), f"models:/{version.name}/{version.version}", store


def cache_of(version: Any) -> Path:
    """Where this machine keeps a version that it has downloaded."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "wordvec", "models", version.tags[MODEL_ID])


def _download(store: Store, version: Any) -> ModelFolder:
    from mlflow.artifacts import download_artifacts

    source = f"{version.source}/artifacts/model"
    if source.startswith(("file:", "/")):
        with store.connected():
            return ModelFolder.open(download_artifacts(source))  # which copies nothing
    target = cache_of(version)
    if not (target / MANIFEST).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with store.connected(), TemporaryDirectory(dir=target.parent) as folder:
            downloaded = download_artifacts(source, dst_path=folder, tracking_uri=store.uri)
            with suppress(OSError):  # another process was quicker
                Path(downloaded).rename(target)
    return ModelFolder.open(target)
