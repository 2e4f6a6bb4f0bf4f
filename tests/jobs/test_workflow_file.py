import pytest

from tests.support import ROOT
from wordvec.jobs.workflow.file import read_workflow


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflows/*.yaml")), ids=lambda path: path.name)
def test_the_ready_workflows_need_only_an_input(path):
    model = ["embed.model=some-model"] if path.stem == "embed" else []
    assert read_workflow(path, ["input=documents", *model]).embedded


def test_text_stays_text_and_arguments_override_the_file(tmp_path):
    text = "\ufeffname: 007\r\ninput: no\r\ncbow:\r\n  min-count: 3\r\nelmo:\r\ntune: {}\r\n"
    (tmp_path / "w.yaml").write_text(text)
    overrides = ["cbow.min_count=2", "tune=off", "embed.keep=[title, url]", "workdir=a: b #c"]
    workflow = read_workflow(tmp_path / "w.yaml", overrides)
    assert (workflow.name, workflow.input, workflow.workdir) == ("007", ("no",), "a: b #c")
    assert (workflow.cbow.min_count, workflow.embed.keep) == (2, ("title", "url"))
    assert (workflow.elmo.size, workflow.tune) == ("tiny", None)
