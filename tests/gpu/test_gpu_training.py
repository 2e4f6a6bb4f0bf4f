import numpy as np
import pytest

import wordvec
from tests.support import TOPICS, documents, knows_the_topics, planned, train_here
from wordvec.cbow.settings import CbowSettings
from wordvec.elmo.settings import ElmoSettings
from wordvec.training.group import Group
from wordvec.tuning.settings import TuneSettings

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("settings", "workers"),
    [
        ({}, 1),
        ({}, 2),
        ({"architecture": "skipgram"}, 1),
        ({"subwords": True}, 1),
        ({"objective": "softmax", "epochs": 10}, 1),
    ],
    ids=str,
)
def test_cbow_neighbours_share_a_topic(corpus, tmp_path, settings, workers):
    settings = CbowSettings(**{"dim": 16, "epochs": 20, "device": "cuda"} | settings)
    assert knows_the_topics(train_here(corpus, tmp_path, settings, workers=workers))


@pytest.mark.parametrize(
    ("token_encoder", "workers"), [("characters", 1), ("words", 1), ("characters", 2)]
)
def test_elmo_reaches_the_cpus_perplexity(corpus, elmo, tmp_path, token_encoder, workers):
    settings = ElmoSettings(epochs=1, device="cuda", token_encoder=token_encoder)
    model = train_here(corpus, tmp_path, settings, workers=workers)
    assert model.manifest.metrics["perplexity"] < 1.1 * elmo.manifest.metrics["perplexity"]


@pytest.mark.parametrize("kind", [CbowSettings, ElmoSettings])
def test_a_gpus_checkpoint_resumes_on_either_device(corpus, tmp_path, kind):
    recipe, workspace = planned(corpus, tmp_path, kind(epochs=1, checkpoint_minutes=0))
    whole = recipe.train(workspace, Group(device="cuda")).training.progress
    for device in ("cuda", "cpu"):
        resumed = recipe.train(workspace, Group(device=device)).training.progress
        assert resumed.resumed_at > 0
        assert resumed.loss == pytest.approx(whole.loss, rel=0.1)


@pytest.mark.parametrize(("kind", "workers"), [("cbow", 1), ("cbow", 2), ("elmo", 1)])
def test_a_tuned_model_finds_the_topic(corpus, tmp_path, request, kind, workers):
    settings = TuneSettings(dim=128, epochs=8, batch_documents=64, device="cuda")
    train_here(corpus, tmp_path, settings, request.getfixturevalue(kind), workers)
    model, rows = wordvec.load(tmp_path, device="cuda"), documents(40, seed=1)
    queries = model.encode([" ".join(words[:2]) for words in TOPICS.values()])
    scores = queries @ model.encode_documents([row["text"] for row in rows]).T
    assert [rows[best]["topic"] for best in scores.argmax(1)] == list(TOPICS)


def test_elmo_gives_the_cpus_vectors(elmo):
    on_gpu, on_cpu = (wordvec.load(elmo.folder, device=device) for device in ("auto", "cpu"))
    texts = [row["text"] for row in documents(30_000)] + ["", "ship " * 3000]  # several batches
    assert on_gpu.encoder.device.type == "cuda"
    np.testing.assert_allclose(on_gpu.encode(texts), on_cpu.encode(texts), atol=0.01)
    sentences = [["The", "ship", "."], [], ["北京"]]
    for ours, theirs in zip(on_gpu.layers(sentences), on_cpu.layers(sentences), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.03)


@pytest.mark.parametrize("trainable", [False, True])
def test_the_module_and_the_language_model_give_the_cpus_values(elmo, trainable):
    on_gpu, on_cpu = (wordvec.load(elmo.folder, device=device) for device in ("cuda", "cpu"))
    sentences, module = [["The", "ship", "."], ["北京"]], on_cpu.to_torch(trainable=trainable)
    expected = module(sentences).vectors.detach()
    vectors = module.cuda()(sentences).vectors
    vectors.sum().backward()
    np.testing.assert_allclose(vectors.detach().cpu(), expected, atol=0.1)
    np.testing.assert_allclose(on_gpu.score(sentences), on_cpu.score(sentences), atol=0.05)
