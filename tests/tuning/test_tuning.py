from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvec
from tests.support import TOPICS, documents, planned, train_here, write_jsonl
from wordvec.cbow.settings import CbowSettings
from wordvec.models.term_table import random_rows
from wordvec.search.ranking import Ranker
from wordvec.search.rows import Rows
from wordvec.text.terms import TERM_KEYS, word_keys
from wordvec.tuning.alignment import align
from wordvec.tuning.sample import read_sample
from wordvec.tuning.settings import TuneSettings

ROWS = documents(200)


def margin(folder):
    """How much nearer a word is to its own topic's documents than to the others."""
    embedder = wordvec.load(folder)
    queries = embedder.encode(words[0] for words in TOPICS.values())
    scores = queries @ embedder.encode_documents(row["text"] for row in ROWS).T
    same = np.array([[row["topic"] == topic for row in ROWS] for topic in TOPICS])
    return scores[same].mean() - scores[~same].mean()


@pytest.mark.parametrize("kind", ["cbow", "elmo"])
def test_tuning_brings_a_word_closer_to_its_topics_documents(corpus, elmo, tmp_path, kind):
    untrained = CbowSettings(dim=16, epochs=1, learning_rate=1e-6)
    model = elmo if kind == "elmo" else train_here(corpus, tmp_path / "plain", untrained)
    before = {path: path.read_bytes() for path in model.folder.iterdir()}
    tuned = train_here(corpus, tmp_path / "tuned", TuneSettings(dim=64, epochs=8), model)
    assert margin(tuned.folder) > max(0.2, margin(model.folder) if kind == "elmo" else 0)
    assert before == {path: path.read_bytes() for path in model.folder.iterdir()}
    first, second = wordvec.load(tuned.folder).encode(["ship soup", "soup ship"])
    assert np.allclose(first, second, atol=1e-5) == (kind == "cbow"), "only ELMo has context"


@pytest.mark.parametrize("name", ["cbow", "tuned"])
def test_unseen_words_have_stable_vectors_of_their_own(request, name):
    folder = request.getfixturevalue(name).folder
    texts = ["zorblax", "quintessa", "ship", "ship zorblax quintessa florn"]
    vectors = wordvec.load(folder).encode(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert abs(vectors[0] @ vectors[1]) < 0.6
    assert vectors[2] @ vectors[3] < 0.6, "one known word does not stand for the text"
    assert np.array_equal(wordvec.load(folder).encode(["Zorblax"])[0], vectors[0])


def test_random_rows_never_change():
    """Stored vectors hold them."""
    signs = random_rows(word_keys(["zorblax"]), 70)[0] > 0
    assert np.packbits(signs).tobytes().hex() == "78741063b6275cdd30"


@given(st.lists(st.text("ship sail 北京C+_.x1", max_size=40), min_size=1, max_size=5))
def test_a_vector_does_not_depend_on_its_batch(tuned, texts):
    model = wordvec.load(tuned.folder)
    for encode in (model.encode, model.encode_documents):
        assert np.array_equal(encode(texts), np.concatenate([encode([text]) for text in texts]))


def test_a_long_document_is_not_beaten_by_its_own_fragment_merely_for_its_length(tuned):
    model = wordvec.load(tuned.folder)
    (query,), (short, long) = (
        model.encode(["ship"]),
        model.encode_documents(["ship", "ship sail mast deck"]),
    )
    assert (query[-1], short[-1] > long[-1] > 0) == (0, True)


@pytest.mark.parametrize("workers", [1, 2])
def test_neighbours_as_negatives_train_too(corpus, cbow, tmp_path, workers):
    settings = TuneSettings(dim=32, epochs=1, batch_documents=64)
    progress = train_here(corpus, tmp_path, settings, cbow, workers).manifest.tuning.progress
    assert progress.fraction == 1
    assert margin(tmp_path) > 0.2


def test_a_corpus_beyond_the_sample_is_tuned_on_a_part(corpus, cbow, tmp_path, monkeypatch):
    monkeypatch.setattr("wordvec.tuning.sample.MOST_TOKENS", 3000)
    progress = train_here(
        corpus, tmp_path, TuneSettings(dim=32, epochs=1), cbow
    ).manifest.tuning.progress
    assert progress.tokens < corpus.tokens() / 5
    assert margin(tmp_path) > 0.2


def test_pairs_teach_a_users_words_and_the_rest_stays(corpus, cbow, tmp_path):
    words = {"sea": "maritime", "food": "cuisine"}
    rows = [{"query": words[r["topic"]], "text": r["text"]} for r in ROWS if r["topic"] in words]
    pairs = write_jsonl(tmp_path / "pairs.jsonl", [*rows, {"query": " ", "text": "ship"}])
    settings = TuneSettings(dim=64, epochs=20, pairs=str(pairs))
    model = wordvec.load(train_here(corpus, tmp_path / "out", settings, cbow).folder)
    scores = (
        model.encode([*words.values(), "violin"])
        @ model.encode_documents(r["text"] for r in ROWS).T
    )
    for row, topic in zip(scores, [*words, "music"], strict=True):
        assert {ROWS[at]["topic"] for at in np.argsort(-row)[:10]} == {topic}
    metrics = model.model.manifest.metrics
    assert (metrics["pairs"], metrics["rejected_pairs"]) == (100, 1)

    key = planned(corpus, tmp_path, settings, cbow)[0].key
    write_jsonl(pairs, rows[1:])
    assert planned(corpus, tmp_path, settings, cbow)[0].key != key


def test_it_learns_on_chunks_of_the_length_that_will_be_stored(corpus, cbow, tmp_path):
    settings = TuneSettings(chunk_tokens=15)
    lookup = planned(corpus, tmp_path, settings, cbow)[1].lookup()
    whole, cut = (read_sample(corpus, lookup, s).windows for s in (TuneSettings(), settings))
    assert whole.lengths.max() > 15 >= cut.lengths.max()
    assert np.array_equal(whole.sentences().bounds, cut.sentences().bounds)


def test_pairs_teach_bm25_which_words_an_answer_needs(corpus, cbow, tmp_path):
    rows = [{"query": "violin soup", "text": r["text"]} for r in ROWS if "soup" in r["text"]]
    settings = TuneSettings(dim=64, epochs=1, pairs=str(write_jsonl(tmp_path / "p.jsonl", rows)))
    model = wordvec.load(train_here(corpus, tmp_path / "out", settings, cbow).folder)
    keys = TERM_KEYS["stems"].of(["violin", "soup", "ship", "unseen"])[0]
    expected = [3 / (len(rows) + 3), (2 * len(rows) + 3) / (len(rows) + 3), 1, 1]
    np.testing.assert_allclose(model.table.necessity_of(keys), expected, rtol=1e-5)

    model.table = replace(model.table, cosine_weight=1e-9)
    ranker = Ranker(Rows.of_texts(["violin", "soup", "soup bread", "ship"], model), model)
    order = ranker.rank(ranker.reader.read("violin soup"), 4).rows.tolist()
    assert order.index(2) < order.index(0)  # although the word is commoner, and the text longer


def test_aligning_a_tuned_model_keeps_its_scores_and_its_padding(corpus, cbow, tuned, tmp_path):
    train_here(corpus, tmp_path, TuneSettings(dim=128, epochs=8, seed=1), cbow)
    old, new = wordvec.load(tuned.folder), wordvec.load(tmp_path)
    before = new.encode(["ship"]) @ new.encode_documents(["a ship", "soup"]).T
    assert align(new, old, corpus)["drift"] < 0.1
    after = new.encode(["ship"]) @ new.encode_documents(["a ship", "soup"]).T
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_aligning_turns_a_model_towards_another_and_keeps_its_cosines(corpus, cbow, tmp_path):
    train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=20, seed=1))
    old, new, texts = wordvec.load(cbow.folder), wordvec.load(tmp_path), ["ship", "soup", "a drum"]
    before = new.encode(texts)
    assert align(new, old, corpus)["drift"] < 0.05
    after = new.encode(texts)
    np.testing.assert_allclose(after @ after.T, before @ before.T, atol=1e-5)
    assert (after * old.encode(texts)).sum(1).min() > 0.9
