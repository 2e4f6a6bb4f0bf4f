import json
import os
import shutil
import sys
from contextlib import redirect_stdout
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

import wordvec.registry  # noqa: F401  (switches MLflow's telemetry off before a test imports it)
from tests.support import documents, prepare_here, train_here, write_jsonl
from wordvec.cbow.settings import CbowSettings
from wordvec.cli.main import main
from wordvec.elmo.settings import ElmoSettings
from wordvec.registry.store import Store
from wordvec.tuning.settings import TuneSettings

pytest_plugins = ["tests.servers", "tests.workflow.nights"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)


def pytest_configure(config):
    """The other tests expect the CPU's exact numbers, also where the device is `auto`."""
    if config.option.markexpr != "gpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.device_count():
        pytest.skip("needs a GPU, and `pytest -m gpu`")


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("source") / "documents.jsonl", documents(2000))


@pytest.fixture(scope="session")
def corpus(source, tmp_path_factory):
    return prepare_here(source, tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def cbow(corpus, tmp_path_factory):
    return train_here(corpus, tmp_path_factory.mktemp("cbow"), CbowSettings(dim=16, epochs=20))


@pytest.fixture(scope="session")
def elmo(corpus, tmp_path_factory):
    return train_here(corpus, tmp_path_factory.mktemp("elmo"), ElmoSettings(epochs=1))


@pytest.fixture(scope="session")
def tuned(corpus, cbow, tmp_path_factory):
    settings = TuneSettings(dim=128, epochs=8)
    return train_here(corpus, tmp_path_factory.mktemp("tuned"), settings, cbow)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Creating one takes seconds."""
    store = Store(f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db")
    with store.connected():
        return store.file


@pytest.fixture
def workdir(tmp_path, monkeypatch, empty_database):
    """`runs` in the current folder, with an MLflow store."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    shutil.copy(empty_database, tmp_path / "runs")
    return tmp_path / "runs"


class Printed(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def stages(self):
        return {stage["stage"]: stage for stage in self.json["stages"]}


@pytest.fixture
def cli(capsys):
    """The command, in this process: all tests share one Ray."""

    def run(*words):
        capsys.readouterr()
        with redirect_stdout(sys.stdout):  # the command keeps it pointed at standard error
            return Printed(main(list(map(str, words))), *capsys.readouterr())

    return run
