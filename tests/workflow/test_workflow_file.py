import pytest

from tests.support import ROOT
from wordvec.errors import UserError
from wordvec.workflow.file import read_workflow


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


@pytest.mark.parametrize(
    "text",
    [
        "input: " + "[" * 5000 + "]" * 5000,
        "cbow:\n  dim:\n    a0: &a0 {x: 1}\n"
        + "".join(f"    a{n + 1}: &a{n + 1} {{x: *a{n}, y: *a{n}}}\n" for n in range(60)),
    ],
    ids=["brackets", "aliases"],
)
def test_endless_nesting_is_refused_in_a_short_message(tmp_path, text):
    (tmp_path / "w.yaml").write_text(text)
    with pytest.raises(UserError) as refusal:
        read_workflow(tmp_path / "w.yaml")
    assert len(str(refusal.value)) < 3000
