"""Which MLflow store is meant, and a connection to it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from filelock import FileLock

from wordvec.errors import UserError
from wordvec.shown import without_credentials
from wordvec.storage.files import replacing
from wordvec.storage.paths import filesystem_of, local_path

DEFAULT_WORKDIR = "runs"
_DATABASE = "mlflow.db"
_SQLITE = "sqlite:///"


class StoreError(UserError):
    """MLflow did not answer, or refused."""


def chosen_uri() -> str | None:
    mlflow = sys.modules.get("mlflow")
    if mlflow and mlflow.is_tracking_uri_set():
        return str(mlflow.get_tracking_uri())
    return os.environ.get("MLFLOW_TRACKING_URI") or None


@dataclass(frozen=True)
class Store:
    uri: str

    @classmethod
    def of(cls, workdir: Path | None = None) -> "Store":
        """The store that the user chose, or else a SQLite file in the work folder."""
        if uri := chosen_uri():
            return cls(uri)
        if workdir and filesystem_of(workdir):
            raise UserError(
                f"the work folder {workdir} cannot hold MLflow's SQLite file; set "
                "MLFLOW_TRACKING_URI to an MLflow server."
            )
        return cls(f"{_SQLITE}{(workdir or local_path(DEFAULT_WORKDIR)) / _DATABASE}")

    @classmethod
    def beside(cls, folder: Path) -> "Store | None":
        """The SQLite file of the work folder that this folder lies in, if there is one."""
        file = folder.parent / _DATABASE
        return cls(f"{_SQLITE}{file}") if not filesystem_of(file) and file.exists() else None

    @classmethod
    def to_search(cls, workdir: Path | None) -> list["Store"]:
        """Where a registered name may be. Looking never creates a store."""
        stores = [cls.of(workdir), cls.of()] if workdir else [cls.of()]
        if not chosen_uri():
            others = sorted(local_path(DEFAULT_WORKDIR).glob(f"*/{_DATABASE}"))
            stores += [cls(f"{_SQLITE}{path}") for path in others]
        return [s for s in dict.fromkeys(stores) if s.file is None or s.file.exists()]

    @property
    def file(self) -> Path | None:
        return local_path(self.uri.removeprefix(_SQLITE)) if self.uri.startswith(_SQLITE) else None

    def __str__(self) -> str:
        return without_credentials(self.uri)

    @contextmanager
    def connected(self) -> Iterator[Any]:
        """An `MlflowClient`. A failure of the store within the block becomes a `StoreError`."""
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        try:
            self._create()
            yield MlflowClient(self.uri, self.uri)
        except MlflowException as error:
            reason = self._without_secrets(str(error).partition(" with exception")[0])
            raise StoreError(f"MLflow at {self} failed: {reason}.") from None

    def _without_secrets(self, text: str) -> str:
        """A server's answer may repeat the query outside any address."""
        text = without_credentials(text)
        for parameter in filter(None, self.uri.partition("?")[2].split("&")):
            value = parameter.partition("=")[2] or parameter
            text = text.replace(value, "...").replace(unquote(value), "...")
        return text

    def _create(self) -> None:
        """Under another name first: MLflow cannot open a file whose creation was cut short."""
        from mlflow.store.db.utils import _initialize_tables, create_sqlalchemy_engine

        if (file := self.file) is None or file.exists():
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock")):
            if not file.exists():
                with replacing(file) as partial:
                    engine = create_sqlalchemy_engine(f"{_SQLITE}{partial}")
                    _initialize_tables(engine)
                    engine.dispose()
