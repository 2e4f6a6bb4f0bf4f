import os
import subprocess
import sys

import numpy as np
import pytest

import wordvec
from tests.support import ROOT, documents

pytestmark = pytest.mark.gpu

WORKFLOW = """
workdir: runs
cbow: {dim: 16, epochs: 5, device: cuda}
elmo: {epochs: 1, device: cuda}
tune: {dim: 128, device: cuda}
evaluate: {device: cuda}
embed: {model: elmo, device: cuda}
"""


def test_a_workflow_is_checked_and_run_on_the_gpu(cli, workdir, source):
    (path := workdir.with_name("gpu.yaml")).write_text(WORKFLOW)
    checks = {c["stage"]: c for c in cli("check", path, f"input={source}", "--json").json["checks"]}
    assert "on cuda" in checks["check workers"]["note"]
    assert checks["embed"]["rows"] > 0

    assert cli("run", path, f"input={source}", "--json").stages["embed"]["rows"] == 2000
    rows = wordvec.read_vectors(workdir / "vectors").to_table().sort_by("id")
    on_cpu = wordvec.load(workdir / "vectors", device="cpu")
    expected = on_cpu.encode_documents([row["text"] for row in documents(2000)])
    np.testing.assert_allclose(rows["embedding"].to_pylist(), expected, atol=0.01)


@pytest.mark.parametrize(("device", "code"), [("auto", 0), ("cuda", 2)])
def test_without_a_c_compiler_one_message_says_so(corpus, tmp_path, device, code):
    environment = os.environ | {"PATH": "", "TRITON_CACHE_DIR": str(tmp_path / "cache")}
    environment.pop("CC", None)
    flags = ["--out", tmp_path / "model", "--epochs", "1", "--device", device]
    command = [sys.executable, "-m", "wordvec", "train", "elmo", corpus.folder, *flags]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert done.stderr.count("C compiler") == 1, done.stderr
