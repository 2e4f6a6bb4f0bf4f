import json
import subprocess
import sys
from uuid import uuid4

import numpy as np
import pytest

from wordvec.errors import UserError
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.storage import lease
from wordvec.storage.files import replacing, write_text
from wordvec.storage.manifest import Manifest
from wordvec.storage.output import writing
from wordvec.storage.paths import locate
from wordvec.storage.tensors import read_tensors, write_tensors

OLD, NEW = "shards/part-0000000000000001.json", "shards/part-0000000000000002.json"


class Note(Manifest):
    NOUN = "note"
    VERSION = 1

    def paths(self):
        return {self.inputs}


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    if request.param == "local":
        return tmp_path / "out"
    request.getfixturevalue("s3_environment")
    return locate(f"s3://bucket/{uuid4().hex}/out")


def commit(folder, name):
    with writing(folder, Note) as output:
        write_text(folder / name, "{}")
        output.commit(Note(inputs=name))


def test_a_commit_removes_the_old_result_and_spares_a_users_files(folder):
    commit(folder, OLD)
    (folder / "mine.json").write_text("mine")
    commit(folder, NEW)
    assert [(folder / name).exists() for name in (OLD, NEW, "mine.json")] == [False, True, True]


def test_an_emptied_folder_does_not_disturb_later_commits(folder):
    for name in ("work-0000000000000001/part-0000000000000001.json", OLD, NEW):
        commit(folder, name)
    assert not list(folder.glob("work-*/part-*"))


def test_a_failed_write_leaves_the_old_file(folder):
    commit(folder, OLD)
    with pytest.raises(KeyboardInterrupt), replacing(folder / OLD) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert (folder / OLD).read_text() == "{}"


def test_a_folder_of_other_files_is_refused(folder):
    write_text(folder / "thesis.txt", "mine")
    with pytest.raises(UserError, match="did not write"):
        commit(folder, OLD)


def test_the_second_writer_is_told_that_the_folder_is_busy(folder):
    with writing(folder, Note), pytest.raises(UserError, match="busy"):
        commit(folder, OLD)
    commit(folder, OLD)


def test_a_killed_writer_does_not_block_the_next(folder):
    script = (
        "import os, sys; from tests.storage.test_output import *; "
        "held = writing(locate(sys.argv[1]), Note); held.__enter__(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.call([sys.executable, "-c", script, str(folder)]) == -9
    commit(folder, OLD)
    assert Note.read(folder).inputs == OLD


def test_a_writer_whose_lease_expired_cannot_commit(s3_environment, monkeypatch):
    folder = locate(f"s3://bucket/{uuid4().hex}")
    with writing(folder, Note) as slow:
        monkeypatch.setattr(lease, "EXPIRY_SECONDS", -1)
        monkeypatch.setattr(lease._ObjectLease, "_keep_renewing", lambda _: None)
        commit(folder, NEW)
        with pytest.raises(UserError, match="busy"):
            slow.commit(Note(inputs=OLD))
    assert Note.read(folder).inputs == NEW


def test_a_newer_format_asks_for_an_upgrade(folder):
    commit(folder, OLD)
    write_text(folder / "manifest.json", json.dumps({"format": "wordvec-note", "version": 2}))
    with pytest.raises(UserError, match="Upgrade wordvec"):
        Note.read(folder)


def test_a_missing_bucket_is_named(s3_environment):
    with pytest.raises(UserError, match="s3://absent"):
        locate("s3://absent/corpus")


def test_changed_bytes_in_a_models_weights_are_noticed(folder):
    write_tensors(path := folder / "w.safetensors", {"a": np.arange(9.0), "none": np.zeros((0, 3))})
    assert read_tensors(path)["a"].sum() == 36
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    with pytest.raises(UserError, match=r"w\.safetensors is missing or damaged"):
        read_tensors(path)


def test_folders_and_globs_give_the_same_files_on_every_storage(folder):
    for name in ("a b/one.txt", "a b/deep/two.txt", "a b/.hidden.txt", "three.txt"):
        write_text(folder / name, name)

    def found(pattern):
        files = Inputs.find([f"{folder}/{pattern}"], ReadSettings()).files
        return [(file.name, file.size, file.path.read_text()) for file in files]

    assert found("a b") == [
        ("deep/two.txt", 16, "a b/deep/two.txt"),
        ("one.txt", 11, "a b/one.txt"),
    ]
    assert found("t*.txt") == found("three.txt") == [("three.txt", 9, "three.txt")]
    assert [name for name, *_ in found("a*")] == ["a b/deep/two.txt", "a b/one.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_disk_is_named_and_the_old_file_stays(tmp_path):
    write_text(path := tmp_path / "result", "old")
    with pytest.raises(UserError, match="No space left"), replacing(path) as partial:
        partial.symlink_to("/dev/full")
        partial.write_text("new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
