"""S3 behind a proxy that loses requests and replies."""

import random
import subprocess
import sys
from itertools import chain, repeat
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pytest

import wordvec
from tests.collection.support import rows_of
from tests.proxy import FAULTS, proxy_to
from tests.servers import free_ports
from tests.storage.test_output import NEW, OLD, Note, commit
from tests.support import documents, embed_here, run_here, write_jsonl
from wordvec.errors import OutageError, UserError
from wordvec.storage.files import share
from wordvec.storage.output import writing
from wordvec.storage.paths import locate
from wordvec.storage.s3 import PatientFileSystem, _check_bucket
from wordvec.storage.tables import read_table, write_table
from wordvec.storage.tensors import read_tensors, write_tensors


@pytest.fixture
def proxy(s3_environment, monkeypatch):
    monkeypatch.setattr("wordvec.errors._LONGEST_PAUSE", 0.01)
    with proxy_to(s3_environment["AWS_ENDPOINT_URL"]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        PatientFileSystem.clear_instance_cache()
        _check_bucket.cache_clear()
        yield proxy
        PatientFileSystem.clear_instance_cache()


@pytest.fixture
def folder(proxy):
    return locate(f"s3://bucket/{uuid4().hex}")


def fail_next(proxy, fault, times, method=None, suffix=""):
    faults = chain(repeat(fault, times), repeat(None))

    def choose(asked, path):
        return next(faults) if asked == (method or asked) and path.endswith(suffix) else None

    proxy.choose = choose


def fail_some(proxy, share_):
    rng = random.Random(0)
    proxy.choose = lambda *_: rng.choice(FAULTS) if rng.random() < share_ else None


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_passes_is_neither_an_error_nor_damage(proxy, folder, fault):
    table, numbers = pa.table({"n": range(1000)}), np.arange(2e6)
    fail_next(proxy, fault, 7, "PUT")
    write_table(folder / "a.parquet", table)
    write_tensors(folder / "large.safetensors", {"n": numbers})
    fail_next(proxy, fault, 7, "GET")
    assert read_table(folder / "a.parquet") == table
    fail_next(proxy, fault, 7, "GET")
    assert np.array_equal(read_tensors(folder / "large.safetensors")["n"], numbers)
    assert len(proxy.faults) == 21


def test_a_request_that_times_out_is_sent_again(proxy, monkeypatch):
    monkeypatch.setattr(PatientFileSystem, "read_timeout", 0.5)
    fail_next(proxy, "stall", 1, "PUT")
    commit(folder := locate(f"s3://bucket/{uuid4().hex}"), OLD)
    assert (Note.read(folder).inputs, len(proxy.faults)) == (OLD, 1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lease_survives_a_lost_request_or_reply(proxy, folder, fault):
    fail_next(proxy, fault, 1, "PUT", ".lock")
    with writing(folder, Note) as output:
        fail_next(proxy, fault, 1, "PUT", ".lock")
        output.check_lease()
        with pytest.raises(UserError, match="busy"):
            commit(folder, NEW)
        output.commit(Note(inputs=OLD))
    assert len(proxy.faults) == 2
    commit(folder, NEW)  # and it was given back


def test_an_outage_that_lasts_is_named_as_one(proxy, folder, cbow, cli, monkeypatch):
    cbow.copy_to(folder)
    monkeypatch.setattr("wordvec.errors.PATIENCE_SECONDS", 0.3)
    for method in ("HEAD", "GET"):
        fail_next(proxy, "503", 10**6, method)
        with pytest.raises(OutageError, match=r"s3://bucket/.* kept failing"):
            wordvec.load(str(folder))
    printed = cli("similar", folder, "ship")
    assert (printed.code, printed.err.count("\n")) == (75, 1)


def test_an_address_where_nothing_listens_is_a_mistake(proxy, monkeypatch):
    monkeypatch.setattr("wordvec.storage.s3._FIRST_CONTACT_SECONDS", 0)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(UserError, match=r"cannot be reached.*AWS_ENDPOINT_URL"):
        locate("s3://bucket/corpus")


def test_two_generations_over_a_bad_network_equal_a_local_run(proxy, folder, cbow, tmp_path):
    fail_some(proxy, 0.15)
    for count in (40, 50):
        share(write_jsonl(tmp_path / "in.jsonl", documents(count)), folder / "in.jsonl")
        embed_here(cbow, folder / "in.jsonl", folder / "out")
    assert {fault for fault, *_ in proxy.faults} == set(FAULTS)
    local = embed_here(cbow, tmp_path / "in.jsonl", tmp_path / "out")
    assert rows_of(folder / "out") == rows_of(local.folder)


def test_the_workers_of_a_command_are_as_patient(proxy, folder, source):
    share(source, folder / "in.jsonl")
    fail_some(proxy, 0.15)
    command = [
        sys.executable,
        "-m",
        "wordvec",
        "prepare",
        folder / "in.jsonl",
        "--out",
        folder / "out",
    ]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert "prepare: 2,000 documents" in done.stderr
    assert done.returncode == 0


def test_an_object_that_is_replaced_while_it_is_read_is_read_again(folder, cbow, tmp_path):
    share(write_jsonl(tmp_path / "in.jsonl", documents(5)), folder / "in.jsonl")

    def run(tasks, embeds):
        share(write_jsonl(tmp_path / "in.jsonl", documents(9)), folder / "in.jsonl")
        run_here(tasks)

    assert embed_here(cbow, folder / "in.jsonl", tmp_path / "out", run).manifest.counts.rows == 9
