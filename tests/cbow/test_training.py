import numpy as np
import pytest

import wordvec
from tests.support import TOPICS, documents, knows_the_topics, prepare_here, train_here, write_jsonl
from wordvec.cbow.settings import CbowSettings
from wordvec.errors import UserError


@pytest.mark.parametrize(
    "settings",
    [{}, {"architecture": "skipgram"}, {"subwords": True}, {"objective": "softmax", "epochs": 3}],
    ids=str,
)
def test_neighbours_share_a_topic(corpus, tmp_path, settings):
    model = train_here(corpus, tmp_path, CbowSettings(**{"dim": 16, "epochs": 20} | settings))
    curve = model.manifest.training.progress.curve
    assert knows_the_topics(model)
    assert curve[-1].loss < curve[0].loss


def test_three_workers_learn_from_a_single_shard(corpus, tmp_path):
    model = train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=10), workers=3)
    assert len(corpus.shards) == 1
    assert knows_the_topics(model)
    assert model.manifest.metrics["merge_bytes"] > 0


def test_the_seed_decides_every_bit(corpus, cbow, tmp_path):
    same, other = (
        train_here(corpus, tmp_path / str(seed), CbowSettings(dim=16, epochs=20, seed=seed))
        for seed in (0, 1)
    )
    assert cbow.manifest.id == same.manifest.id != other.manifest.id


def test_subwords_give_an_unseen_word_a_vector(corpus, cbow, tmp_path):
    train_here(corpus, tmp_path, CbowSettings(dim=16, epochs=10, subwords=True))
    model = wordvec.load(tmp_path)
    assert model.most_similar("sailboat", 1)[0].word in TOPICS["sea"]
    assert model.most_similar("东京", 1)[0].word in TOPICS["城市"]
    with pytest.raises(KeyError, match="sailboat"):
        wordvec.load(cbow.folder)["sailboat"]


def test_continuing_adds_words_and_keeps_the_absent_ones(cbow, tmp_path):
    texts = (row["text"] for row in documents(800) if row["topic"] != "music")
    rows = [{"text": text.replace("ship", "yacht")} for text in texts]
    corpus = prepare_here(write_jsonl(tmp_path / "new.jsonl", rows), tmp_path / "corpus")
    train_here(corpus, tmp_path / "model", CbowSettings(epochs=30), parent=cbow)
    old, new = wordvec.load(cbow.folder), wordvec.load(tmp_path / "model")
    assert new.most_similar("yacht", 1)[0].word in TOPICS["sea"]
    assert np.array_equal(new["violin"], old["violin"])
    with pytest.raises(UserError, match="--dim is 32"):
        train_here(corpus, tmp_path / "other", CbowSettings(dim=32), parent=cbow)
