import random

import numpy as np
import pytest

import wordvec
from tests.support import TOPICS, documents, sentence, write_jsonl
from wordvec.evaluation.files import read_scored_pairs
from wordvec.evaluation.retrieval import (
    RetrievalSet,
    baseline_terms,
    bm25_scorer,
    per_query,
    read_retrieval_set,
)
from wordvec.evaluation.tagging import read_tagged
from wordvec.text.tokenizer import Tokenizer


def test_analogies_and_similarities_on_vectors_with_known_answers(cli, tmp_path):
    vectors = "man 1 0 0\nwoman 1 1 0\nking 0 0 1\nqueen 0 1 1\napple -1 -1 0\n"
    (tmp_path / "v.txt").write_text(vectors)
    (tmp_path / "a.txt").write_text(": x\nMan woman king queen\nman woman king apple\na b c d\n")
    (tmp_path / "s.tsv").write_text("man\twoman\t9\nman\tking\t5\nman\tapple\t1\nman\tzzz\t3\n")
    cli("import", tmp_path / "v.txt", "--out", tmp_path / "model")
    tests = ("--analogy", tmp_path / "a.txt", "--similarity", tmp_path / "s.tsv")
    assert cli("evaluate", tmp_path / "model", *tests, "--json").json["results"] == {
        "analogy/a": {"accuracy": 0.5, "coverage": pytest.approx(2 / 3)},
        "similarity/s": {"spearman": pytest.approx(1), "coverage": 0.75},
    }


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_a_test_file_in_another_encoding_needs_the_flag(cli, cbow, tmp_path, encoding):
    (pairs := tmp_path / "s.tsv").write_text("北京\t上海\t9\n北京\tsoup\t1\n", encoding)
    command = ("evaluate", cbow.folder, "--similarity", pairs, "--json")
    assert f"{pairs} is not" in (refusal := cli(*command).err)
    assert "--encoding" in refusal
    assert cli(*command, "--encoding", encoding).json["results"]["similarity/s"]["coverage"] == 1


def test_pairs_saved_by_a_spreadsheet_read_like_clean_ones(tmp_path):
    (tmp_path / "s.csv").write_bytes(b"\xef\xbb\xbfRatings;;\r\nw1;w2;score\r\na;b;7,5\r\n;;\r\n")
    assert read_scored_pairs(tmp_path / "s.csv") == [("a", "b", 7.5)]


@pytest.mark.parametrize("score", ["n/a", "", "NaN"])
def test_a_broken_first_pair_is_not_taken_for_the_header(tmp_path, score):
    (tmp_path / "s.tsv").write_text(f"w1\tw2\tscore\na\tb\t{score}\nc\td\t６．５\n")
    with pytest.raises(wordvec.UserError, match="line 2"):
        read_scored_pairs(tmp_path / "s.tsv")


@pytest.mark.parametrize(
    "content",
    [
        '"\tQ\n#\t#\n\nGo\tV\n',
        '" Q\r\n# #\r\n \r\nGo V',
        'Our tags\n\n# sentence 1\n""""\t"Q"\n"#"\t"#"\n\t\n"Go"\t"V"\n',
    ],
)
def test_tagged_sentences_read_alike_however_they_were_saved(tmp_path, content):
    (tmp_path / "tags").write_text(content)
    assert read_tagged(tmp_path / "tags") == [[('"', "Q"), ("#", "#")], [("Go", "V")]]


def test_ranking_measures_match_a_worked_example():
    data = RetrievalSet(["a", "b", "c"], ["q"], [{1: 2.0, -1: 1.0}])
    ndcg = (2 / np.log2(3)) / (2 + 1 / np.log2(3))
    found = per_query(lambda _: np.array([[0.9, 0.5, 0.1]]), data)
    assert found[0].tolist() == pytest.approx([ndcg, 0.5, 0.5])


def test_retrieval_reports_the_model_beside_its_baselines(cli, cbow, tmp_path):
    rows = documents(40)
    write_jsonl(tmp_path / "corpus.jsonl", [{"_id": r["id"], "text": r["text"]} for r in rows])
    write_jsonl(tmp_path / "queries.jsonl", [{"_id": t, "text": w[0]} for t, w in TOPICS.items()])
    (tmp_path / "qrels").mkdir()
    lines = ["query-id\tcorpus-id\tscore", *(f"{r['topic']}\t{r['id']}\t1" for r in rows)]
    (tmp_path / "qrels" / "test.tsv").write_text("\n".join(lines))
    (found,) = (
        cli("evaluate", cbow.folder, "--retrieval", tmp_path, "--json").json["results"].values()
    )
    assert {name.split("/")[0] for name in found} == {"model", "hybrid", "bm25", "tfidf", "lsa"}
    assert found["model/ndcg_at_10"] == pytest.approx(1)
    assert found["bm25/ndcg_at_10"] < 0.95


def test_probes_show_what_context_buys(cli, cbow, elmo, tmp_path):
    """The word `a` is always the same; what it stands before tells its sense and its tag."""
    rng = random.Random(0)
    topics = [rng.choice(["sea", "food"]) for _ in range(120)]
    texts = [sentence(rng, topic) for topic in topics]
    senses = [
        {"tokens": text.split(), "target": 7, "lemma": "a", "sense": topic}
        | {"split": "train" if number < 80 else "test"}
        for number, (text, topic) in enumerate(zip(texts, topics, strict=True))
    ]
    tagged = ("".join(f"{token}\t{r['sense']}\n" for token in r["tokens"][:9]) for r in senses)
    (tags := tmp_path / "tags.tsv").write_text("\n".join(tagged))
    at = [text.index(" a ") + 1 for text in texts]
    pairs = [
        {"sentence1": texts[n], "start1": at[n], "end1": at[n] + 1}
        | {"sentence2": texts[n - 1], "start2": at[n - 1], "end2": at[n - 1] + 1}
        | {"same_sense": topics[n] == topics[n - 1]}
        for n in range(120)
    ]
    flags = ["--senses", write_jsonl(tmp_path / "s.jsonl", senses), "--tagging", tags, tags]
    flags += ["--wic", write_jsonl(tmp_path / "w.jsonl", pairs), "--json"]
    with_context, without = (
        cli("evaluate", m.folder, *flags).json["results"] for m in (elmo, cbow)
    )
    for test in ("senses/s", "tagging/tags", "wic/w"):
        assert with_context[test]["mix"] > without[test]["layer_0"] + 0.15, test


def test_a_query_that_is_a_document_does_not_find_itself(tmp_path):
    texts = {"1": "ship sail mast", "2": "ship sail deck", "3": "onion soup"}
    write_jsonl(tmp_path / "corpus.jsonl", [{"_id": i, "text": t} for i, t in texts.items()])
    queries = [{"_id": "1", "text": texts["1"]}, {"_id": "2", "text": "onions"}]
    write_jsonl(tmp_path / "queries.jsonl", queries)
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels" / "test.tsv").write_text("1\t2\t1\n2\t3\t1\n")
    data = read_retrieval_set(tmp_path)
    assert data.own_rows == {0: 0}
    terms = (baseline_terms(texts, Tokenizer()) for texts in (data.documents, data.queries))
    assert per_query(bm25_scorer(*terms), data)[:, 0].tolist() == [1, 1]
