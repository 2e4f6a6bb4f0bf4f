import numpy as np
import pytest

import wordvec
from tests.support import TOPICS, documents, train_here
from wordvec.cbow.settings import CbowSettings
from wordvec.tuning.alignment import align
from wordvec.tuning.settings import TuneSettings

ROWS = documents(200)


@pytest.mark.parametrize("kind", ["cbow", "elmo"])
def test_tuning_brings_a_word_closer_to_its_topics_documents(corpus, elmo, tmp_path, kind):
    untrained = CbowSettings(dim=16, epochs=1, learning_rate=1e-6)
    model = elmo if kind == "elmo" else train_here(corpus, tmp_path / "plain", untrained)
    before = {path: path.read_bytes() for path in model.folder.iterdir()}
    tuned = train_here(corpus, tmp_path / "tuned", TuneSettings(epochs=8), model)

    def margin(folder):
        embedder = wordvec.load(folder)
        queries = embedder.encode(words[0] for words in TOPICS.values())
        scores = queries @ embedder.encode(row["text"] for row in ROWS).T
        same = np.array([[row["topic"] == topic for row in ROWS] for topic in TOPICS])
        return scores[same].mean() - scores[~same].mean()

    assert margin(tuned.folder) > margin(model.folder) + 0.1
    assert before == {path: path.read_bytes() for path in model.folder.iterdir()}


def test_aligning_turns_a_model_towards_another_and_keeps_its_cosines(corpus, cbow, tmp_path):
    train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=20, seed=1))
    old, new, texts = wordvec.load(cbow.folder), wordvec.load(tmp_path), ["ship", "soup", "a drum"]
    before = new.encode(texts)
    assert align(new, old, corpus)["drift"] < 0.05
    after = new.encode(texts)
    np.testing.assert_allclose(after @ after.T, before @ before.T, atol=1e-5)
    assert (after * old.encode(texts)).sum(1).min() > 0.9
