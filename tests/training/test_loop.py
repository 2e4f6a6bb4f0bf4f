import resource
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import planned, train_here
from wordvec.cbow.settings import CbowSettings
from wordvec.elmo.settings import ElmoSettings
from wordvec.errors import UserError
from wordvec.storage.model_folder import ModelFolder
from wordvec.training.group import Group
from wordvec.training.order import Intake, Stream
from wordvec.training.workspace import Workspace


class Killed(Exception):
    pass


def train_until_a_checkpoint(corpus, out, settings, monkeypatch, fraction=0.4):
    write = Workspace.write_checkpoint

    def write_and_die(workspace, state, progress):
        if progress.fraction > fraction:
            write(workspace, state, progress)
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Workspace, "write_checkpoint", write_and_die)
        train_here(corpus, out, settings)


@given(cuts=st.lists(st.floats(0, 1), max_size=6))
def test_the_stream_is_the_same_however_workers_share_it(corpus, cuts):
    stream = Stream(corpus, Intake("all", lambda _, ids: ids), seed=1)
    edges = [round(2 * stream.epoch_tokens * cut) for cut in (0, *sorted(cuts), 1)]
    (whole,) = stream.read([(0, edges[-1])])
    shares = stream.read(pairwise(edges))
    assert np.array_equal(np.concatenate([share.tokens for share in shares]), whole.tokens)
    assert len(whole.tokens) == 2 * corpus.tokens()


def test_cbow_resumed_in_mid_epoch_equals_an_unbroken_run(corpus, tmp_path, monkeypatch):
    settings = CbowSettings(dim=16, epochs=1, checkpoint_minutes=0)
    unbroken = train_here(corpus, tmp_path / "a", settings)
    train_until_a_checkpoint(corpus, tmp_path / "b", settings, monkeypatch)
    resumed = train_here(corpus, tmp_path / "b", settings)
    assert 0 < resumed.manifest.training.progress.resumed_at < corpus.tokens()
    assert resumed.manifest.id == unbroken.manifest.id


def test_elmo_resumed_in_mid_epoch_equals_an_unbroken_run(corpus, elmo, tmp_path, monkeypatch):
    settings = ElmoSettings(epochs=1, checkpoint_minutes=0)
    train_until_a_checkpoint(corpus, tmp_path, settings, monkeypatch)
    resumed = train_here(corpus, tmp_path, settings)
    assert resumed.manifest.training.progress.resumed_at
    for name, weights in elmo.tensors("network").items():
        np.testing.assert_allclose(resumed.tensors("network")[name], weights, atol=1e-6)


def test_a_run_resumes_with_another_worker_count(corpus, tmp_path, monkeypatch):
    settings = CbowSettings(dim=16, epochs=3, checkpoint_minutes=0)
    train_until_a_checkpoint(corpus, tmp_path, settings, monkeypatch)
    progress = train_here(corpus, tmp_path, settings, workers=2).manifest.training.progress
    assert 0 < progress.resumed_at < progress.tokens == 3 * corpus.tokens()


def test_a_time_budget_ends_the_schedule_early(corpus, cbow, tmp_path):
    settings = CbowSettings(dim=16, epochs=100_000, max_minutes=0.005)
    progress = train_here(corpus, tmp_path, settings).manifest.training.progress
    assert progress.fraction == 1
    assert progress.epochs < 100_000


def test_a_diverging_run_stops(corpus, tmp_path):
    with pytest.raises(UserError, match="lower --learning-rate"):
        train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=1, learning_rate=1e3))
    assert not (tmp_path / "manifest.json").exists()


def test_a_run_that_diverges_late_keeps_its_last_finite_checkpoint(corpus, tmp_path, monkeypatch):
    settings = CbowSettings(dim=16, epochs=1, checkpoint_minutes=0, learning_rate=0.05)
    train_until_a_checkpoint(corpus, tmp_path, settings, monkeypatch)
    recipe, workspace = planned(corpus, tmp_path, settings)
    state, progress = workspace.read_checkpoint()
    workspace.write_checkpoint(state | {"table": 1e30 * state["table"]}, progress)
    with pytest.raises(UserError, match="Its last good checkpoint is in"):
        recipe.train(workspace, Group())
    state, kept = workspace.read_checkpoint()
    assert np.isfinite(state["table"]).all()
    assert kept.tokens >= progress.tokens > 0


def test_tables_that_cannot_fit_are_refused_before_training(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sysconf", lambda _: 1000)
    with pytest.raises(UserError, match="lower --max-vocab"):
        planned(corpus, tmp_path, CbowSettings(dim=4096))


def test_a_failed_write_is_named_and_leaves_the_old_model_whole(corpus, cbow, tmp_path):
    """A limit on the size of files fails a write as a full disk does."""
    cbow.copy_to(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(UserError, match="cannot be written"):
            train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ModelFolder.open(tmp_path).identified().manifest.id == cbow.manifest.id


@pytest.mark.parametrize("workers", [1, 2])
def test_a_time_limit_ends_a_round_between_two_steps(corpus, tmp_path, workers):
    settings = ElmoSettings(batch_tokens=64, max_minutes=1e-9)
    progress = train_here(corpus, tmp_path, settings, workers=workers).manifest.training.progress
    assert progress.fraction == 1
    assert 0 < progress.tokens <= 64 * workers
