"""These download their teachers by name, and skip where that fails."""

import subprocess
import sys

import pytest

import wordvec
from tests.support import prepare_here, train_here, write_jsonl
from wordvec.errors import UserError
from wordvec.training.group import Group
from wordvec.tuning.settings import TuneSettings
from wordvec.tuning.teacher import Teacher, _prefixes

pytest.importorskip("sentence_transformers")

# No two words of a group share a document, so only a teacher can know that they belong together.
WORDS = {
    "sentence-transformers/all-MiniLM-L6-v2": (
        "car automobile, doctor physician, ocean sea, film movie, child kid, sofa couch, "
        "shop store, big large, happy glad, quick fast"
    ),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "汽车 轿车, 医生 大夫, 电脑 计算机, 孩子 儿童, 高兴 快乐, 商店 超市, 老师 教授, 妈妈 母亲, "
        "美丽 漂亮, 土豆 马铃薯"
    ),
}


@pytest.mark.parametrize("name", WORDS)
def test_a_teacher_brings_synonyms_together_and_is_not_needed_afterwards(cbow, tmp_path, name):
    try:
        Teacher(name, Group())
    except UserError as reason:
        pytest.skip(str(reason))
    firsts, seconds = zip(*map(str.split, WORDS[name].split(",")), strict=True)
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": word} for word in firsts + seconds])
    corpus = prepare_here(source, tmp_path / "corpus")

    def right(out, **settings):
        train_here(corpus, tmp_path / out, TuneSettings(dim=128, epochs=2, **settings), cbow)
        model = wordvec.load(tmp_path / out)
        nearest = (model.encode(firsts) @ model.encode_documents(seconds).T).argmax(1)
        return sum(nearest == range(len(firsts)))

    assert right("taught", teacher=name) >= 8 > 4 >= right("alone")
    script = (
        "import sys, wordvec; assert wordvec.load(sys.argv[1]).encode(['car']).any(); "
        "print(*{'torch', 'sentence_transformers'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "taught"]).split() == []
    )


@pytest.mark.parametrize(
    ("name", "prompts", "query", "document"),
    [
        ("some/model", {"query": "Q: ", "document": "", "passage": "P: "}, "Q: ", "P: "),
        ("intfloat/e5-small-v2", {"query": "", "document": ""}, "query: ", "passage: "),
        ("sentence-transformers/all-MiniLM-L6-v2", {}, "", ""),
    ],
)
def test_a_teacher_gets_its_own_prefixes(name, prompts, query, document):
    assert _prefixes(name, prompts) == {"query": query, "document": document}
