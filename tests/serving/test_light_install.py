import os
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import wordvec
from tests.serving.support import service
from tests.support import ROOT, documents
from wordvec.models import sums

REQUIREMENTS = ROOT / "requirements-light.txt"


def test_the_light_requirements_are_some_of_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = {line for line in REQUIREMENTS.read_text().splitlines() if not line.startswith("#")}
    assert lines < set(project["dependencies"])


@pytest.mark.parametrize("name", ["cbow", "tuned"])
def test_the_vectors_are_the_same_without_scipy(request, monkeypatch, name):
    model = wordvec.load(request.getfixturevalue(name).folder)
    texts = ["", *(row["text"] for row in documents(8, sentences=30)), "zorblax", "?"]
    expected = model.encode(texts), model.encode_documents(texts)
    monkeypatch.setattr(sums, "HAS_SCIPY", False)
    np.testing.assert_allclose(
        (model.encode(texts), model.encode_documents(texts)), expected, atol=1e-6
    )


@pytest.mark.skipif(
    "WORDVEC_TEST_INSTALL" not in os.environ, reason="it downloads; .ci/run runs it"
)
def test_the_light_install_is_small_and_serves(vectors, client, tmp_path):
    checkout, python = tmp_path / "checkout", tmp_path / "light/bin/python"
    shutil.copytree(
        ROOT,
        checkout,
        symlinks=True,
        ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"),
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "light"], check=True)
    for words in (["-c", "constraints.txt", "-r", REQUIREMENTS.name], ["--no-deps", "."]):
        subprocess.run([python, "-m", "pip", "install", "-q", *words], cwd=checkout, check=True)
    megabytes = int(subprocess.check_output(["du", "-sk", tmp_path / "light"]).split()[0]) * 1024e-6
    print(f"{megabytes:.0f} MB")
    assert megabytes <= 400
    assert list(tmp_path.glob("light/lib/*/site-packages/wordvec/workflow/ready/site.yaml"))

    with service(vectors, python=python, cwd=tmp_path) as light:
        for asked in ({"q": "北京 harbuor", "where": "topic=sea"}, {"like": "0001"}):
            ids = ([hit["id"] for hit in c.search(**asked).json()["hits"]] for c in (light, client))
            assert next(ids) == next(ids)
        assert all(light.get(path).ok for path in ("/", "/page/search.js", "/docs", "/about"))
        assert light.post("/v1/embeddings", json={"input": ["a", "b"]}).ok
    command = [python, "-m", "wordvec"]
    subprocess.run([*command, "search", vectors, "ship"], cwd=tmp_path, check=True)
    refused = subprocess.run(
        [*command, "run", "site"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (refused.returncode, "light install" in refused.stderr) == (2, True)
