import subprocess
import sys

import pytest

from tests.support import ROOT
from wordvec.cli.main import COMMANDS
from wordvec.jobs.runtime.private import local_resources

WORKFLOW = ROOT / "workflows" / "cpu.yaml"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("prepare absent.txt --out out", "absent.txt: no such file"),
        ("prepare empty.txt --out out", "the input is empty"),
        ("prepare table.csv --out out", "Its columns: 'title', 'body'"),
        ("prepare latin.txt --out out", "latin.txt is not utf-8 text. Name its encoding"),
        ("prepare gs://bucket/x --out out", "is not an s3:// URL"),
        ("prepare {source} --out .", "did not write"),
        ("prepare {source}", "--out"),
        ("train cbow {corpus} --out out --dimm 3", "Did you mean '--dim'?"),
        ("train cbow {corpus} --out out --dim 0", "--dim: "),
        ("train cbow {corpus} --out out --workers 100000", "--workers 100000 is more than"),
        ("train cbow {corpus} --out out --min-count 99999", "lower --min-count"),
        ("train cbow {corpus} --out out --register a/b", "--register: a name holds letters"),
        ("train elmo {cbow} --out out", "is not a finished wordvec corpus"),
        ("tune {cbow} {corpus} --out {cbow}", "another folder"),
        ("tune {cbow} {corpus} --out out --init-from {cbow}", "unknown flag --init-from"),
        ("tune {cbow} {corpus} --out out --pairs {source}", "has no column 'query'"),
        ("tune {cbow} {corpus} --out out --teacher ./absent", "no such folder"),
        ("embed {cbow} {source} --out out --keep absent", "has no column 'absent'"),
        ("embed {cbow} {source} --out out --layer 1", "needs a model of kind elmo"),
        ("embed models:/absent@champion {source} --out out", "MLFLOW_TRACKING_URI"),
        ("similar {cbow} zzz", "no vector for 'zzz'"),
        ("evaluate {cbow}", "name a test"),
        ("serch x y", "Did you mean 'search'?"),
        ("run {workflow}", "input=PATH"),
        ("run {workflow} input=absent", "absent: no such file"),
        ("run {workflow} input={source} cbow.epoch=3", "Did you mean 'epochs'?"),
        ("run {workflow} input={source} tune.workers=100000", "is more than"),
        ("run {workflow} input={source} evaluate.analogy=absent.txt", "absent.txt"),
        ("run broken.yaml", "broken.yaml, line 2"),
        ("rollback {workflow}", "no such vectors folder"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing(
    cli, tmp_path, monkeypatch, source, corpus, cbow, command, message
):
    monkeypatch.chdir(tmp_path)
    files = {"empty.txt": "\n \n", "table.csv": "title,body\na,b\n", "latin.txt": "café au lait"}
    for name, text in (files | {"broken.yaml": "cbow: {}\ncbow: {}\n"}).items():
        (tmp_path / name).write_text(text, "cp1252")
    before = set(tmp_path.rglob("*"))
    names = {"source": source, "corpus": corpus.folder, "cbow": cbow.folder, "workflow": WORKFLOW}
    code, out, err = cli(*(word.format(**names) for word in command.split()))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert set(tmp_path.rglob("*")) == before


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from wordvec.cli.main import main
for name in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([*name.split(), "--help"])
assert not {{"numpy", "pyarrow", "ray", "torch", "mlflow"}} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.count("usage: wordvec") == len(COMMANDS)


def test_cuda_never_falls_back(cli, corpus, tmp_path):
    if local_resources()["GPU"]:
        pytest.skip("this machine has a GPU")
    printed = cli("train", "elmo", corpus.folder, "--out", tmp_path / "out", "--device", "cuda")
    assert (printed.code, "--device cuda needs a GPU" in printed.err) == (2, True)
