import base64
import random

import numpy as np
import pytest

from tests.support import TOPICS, documents, outside_data, prepare_here, write_jsonl
from wordvec.corpus.garbage import find_suspects
from wordvec.corpus.hashes import string_hashes
from wordvec.corpus.subset import is_among, union
from wordvec.evaluation.retrieval import read_retrieval_set


def garbage_shares(folder, earlier, **new):
    """Of each kind of new text, the share that is taken for garbage."""
    everything = [text for texts in new.values() for text in texts]
    source = write_jsonl(folder / "in.jsonl", [{"text": text} for text in earlier + everything])
    hashes = (union(string_hashes(texts)) for texts in (earlier, everything))
    garbage = find_suspects(prepare_here(source, folder / "corpus"), *hashes).garbage
    return {kind: np.mean(is_among(string_hashes(texts), garbage)) for kind, texts in new.items()}


def test_shuffled_words_are_suspect_and_a_new_language_is_not(tmp_path):
    rng, texts = random.Random(0), [row["text"] for row in documents(1600, sentences=6)]
    english = [text for text in texts if text.isascii()]
    shares = garbage_shares(
        tmp_path,
        english[:600],
        more=english[600:900],
        chinese=[text for text in texts if not text.isascii()],
        shuffled=[" ".join(rng.sample(t.split(), len(t.split()))) for t in english[900:]],
    )
    assert shares == {"more": 0, "chinese": 0, "shuffled": pytest.approx(1, abs=0.1)}


def test_among_bags_of_words_those_that_mix_topics_are_suspect(tmp_path):
    rng, topics = random.Random(0), list(TOPICS.values())[:3]
    bags = [" ".join(rng.choices(topics[number % 3], k=30)) for number in range(600)]
    words = [word for topic in topics for word in topic]
    mixed = [" ".join(rng.choices(words, k=60)) for _ in range(200)]
    shares = garbage_shares(tmp_path, bags[:400], more=bags[400:], mixed=mixed)
    assert shares == {"more": 0, "mixed": pytest.approx(1, abs=0.05)}


def test_real_documents_are_told_from_real_garbage(tmp_path):
    names = ("cranfield", "scifact", "cmrc2018", "cosqa")
    sets = (read_retrieval_set(outside_data(f"eval/retrieval/{name}")) for name in names)
    cranfield, topic, chinese, code = (list(filter(str.strip, s.documents[:800])) for s in sets)
    rng, words = random.Random(0), " ".join(cranfield).split()
    shares = garbage_shares(
        tmp_path,
        cranfield[:300],
        more=cranfield[300:400],
        topic=topic[:200],
        chinese=chinese[:200],
        code=code[:200],
        salad=[" ".join(rng.choices(words, k=100)) for _ in range(500)],
        dump=[base64.b64encode(rng.randbytes(3000)).decode() for _ in range(100)],
    )
    assert min(shares.pop("salad"), shares.pop("dump")) > 0.95, shares
    assert max(shares.values()) < 0.05, shares


@pytest.mark.parametrize(("earlier", "new"), [("zh-medical", "zh-csl"), ("cranfield", "cosqa")])
def test_no_part_of_a_new_topic_is_garbage_if_none_came_with_it(tmp_path, earlier, new):
    sets = (read_retrieval_set(outside_data(f"eval/retrieval/{name}")) for name in (earlier, new))
    first, second = (list(filter(str.strip, data.documents[:2000])) for data in sets)
    assert garbage_shares(tmp_path, first, topic=second) == {"topic": 0}
