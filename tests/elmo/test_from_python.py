import runpy
import sys

import numpy as np
import pytest
import torch

import wordvec
from tests.support import ROOT, TOPICS, documents

SENTENCES = [
    ["The", "ship", "."],
    [],
    ["北京"],
    "The soup and the salt are with a zorblax .".split(),
]


@pytest.fixture(scope="module")
def model(elmo):
    return wordvec.load(elmo.folder)


@pytest.fixture(scope="module")
def with_a_table():
    return wordvec.train_elmo([SENTENCES[0]] * 30, token_encoder="words", epochs=1)


def test_predict_continues_a_sentence(model):
    assert model.predict([])[0].word == "The"
    after = model.predict("The ship and the".split(), top=5)
    assert {word for word, _ in after} < set(TOPICS["sea"])
    assert 0.3 < sum(chance for _, chance in after) < 1


def test_score_prefers_language_whatever_the_batch(model):
    good = "The ship and the tide are with a mast of deck .".split()
    sentences = [good, good[::-1], [word + "q" for word in good], good[:1]]
    scores = model.score(sentences)
    assert 0 > scores[0] > scores[1:].max() + 1
    np.testing.assert_allclose([model.score([one])[0] for one in sentences], scores, rtol=1e-4)
    with pytest.raises(TypeError, match="lists of tokens"):
        model.score(good)


def test_score_is_what_perplexity_measures(model, elmo):
    scores = model.score([model.tokenize(row["text"]) for row in documents(400, 9, sentences=1)])
    assert np.exp(-scores.mean()) == pytest.approx(elmo.manifest.metrics["perplexity"], rel=0.2)


@pytest.mark.parametrize("name", ["model", "with_a_table"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_module_gives_the_layers_padded(request, name, dtype):
    """In float64 it runs in plain torch, as on a device that wordvec has no kernel for."""
    model = request.getfixturevalue(name)
    module = model.to_torch(trainable=True).to(dtype)
    layers, mask = module.layers(SENTENCES)
    assert mask.sum(1).tolist() == list(map(len, SENTENCES))
    assert not layers[:, ~mask].any()
    np.testing.assert_allclose(
        layers[:, mask].detach(), np.hstack(model.layers(SENTENCES)), atol=1e-4
    )
    assert module(SENTENCES).vectors.shape == (4, 10, module.dim)
    assert module([[]]).vectors.shape == (1, 0, module.dim)


@pytest.mark.parametrize("name", ["model", "with_a_table"])
@pytest.mark.parametrize("trainable", [False, True])
def test_only_a_trainable_network_learns_and_the_model_stays_as_it_is(request, name, trainable):
    model = request.getfixturevalue(name)
    module, before = model.to_torch(trainable=trainable), model.layers(SENTENCES[:1])
    module(SENTENCES).vectors.square().sum().backward()
    torch.optim.SGD(module.parameters(), 0.1).step()
    assert module.mix.scalars.any()
    assert {p.grad is not None and bool(p.grad.any()) for p in module.network.parameters()} == {
        trainable
    }
    np.testing.assert_array_equal(model.layers(SENTENCES[:1]), before)


def example(monkeypatch, capsys, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / name))
    return capsys.readouterr().out


def test_the_tagger_example_learns_its_tags(model, tmp_path, monkeypatch, capsys):
    tags = {word: topic for topic, words in TOPICS.items() for word in words}
    for seed, name in enumerate(("train", "test")):
        sentences = (model.tokenize(row["text"]) for row in documents(300, seed, sentences=1))
        blocks = ("".join(f"{t}\t{tags.get(t, '-')}\n" for t in tokens) for tokens in sentences)
        (tmp_path / name).write_text("\n".join(blocks))
    files = (model.model.folder, tmp_path / "train", tmp_path / "test")
    assert float(example(monkeypatch, capsys, "tagger.py", *files).split()[-1]) > 0.95


def test_the_senses_example_draws_its_plot(model, tmp_path, monkeypatch, capsys):
    (tmp_path / "text").write_text("\n".join(row["text"] for row in documents(200, sentences=1)))
    arguments = (model.model.folder, "with", tmp_path / "text", tmp_path / "plot.png")
    assert example(monkeypatch, capsys, "senses.py", *arguments).count("with") == 3
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
