from dataclasses import replace

import numpy as np
import pytest
import torch

import wordvec
from tests.support import documents, planned, prepare_here, train_here, write_jsonl
from wordvec.elmo import encoder, language_model, products
from wordvec.elmo.reference import lstm_errors
from wordvec.elmo.settings import ElmoSettings, preset
from wordvec.storage.model_folder import ModelFolder
from wordvec.training.group import Group

SENTENCES = [["The", "ship", "and", "the", "mast", "."], ["北京"], [], ["x" * 80, "ship", "é"] * 9]


@pytest.mark.parametrize("clips", [(0.8, 0.3), (None, None)])
def test_a_layer_and_its_gradients_are_the_plain_ones(clips):
    changes = dict(zip(("cell_clip", "projection_clip"), clips, strict=True))
    shape = preset("tiny").architecture.model_copy(update=changes)
    assert max(lstm_errors(shape, [3, 3, 2, 1], "cpu").values()) < 1e-5


def test_the_sampled_loss_and_its_gradients_are_the_plain_ones(monkeypatch):
    monkeypatch.setattr(language_model, "_LOGITS_AT_ONCE", {"cpu": 20})
    monkeypatch.setattr(products, "_FEWEST_MULTIPLICATIONS", 0)
    torch.manual_seed(0)
    leaves = hidden, table = [torch.randn(*shape, requires_grad=True) for shape in ((9, 4), (6, 5))]
    targets, noise = (
        torch.randint(6, (9,)),
        language_model.Noise(torch.tensor([0, 2, 2, 5]), torch.rand(6)),
    )
    ours = language_model.sampled_loss(hidden, table[targets], table[noise.ids], targets, noise)
    logits = products.product(hidden, table[:, :-1].T) + table[:, -1] - noise.log_expected
    others = logits[:, noise.ids].masked_fill(targets[:, None] == noise.ids, -torch.inf)
    plain = -torch.cat([logits.gather(1, targets[:, None]), others], 1).log_softmax(1)[:, 0].sum()
    torch.testing.assert_close(
        *((loss, *torch.autograd.grad(loss, leaves)) for loss in (ours, plain))
    )


def test_it_predicts_held_out_text_better_than_word_counts_do(elmo):
    metrics = elmo.manifest.metrics
    worse = max(metrics["perplexity_forward"], metrics["perplexity_backward"])
    assert worse < 0.5 * metrics["perplexity_unigram"]


def test_a_sentences_vectors_do_not_depend_on_its_batch_or_on_buffer_sizes(elmo, monkeypatch):
    alone = [wordvec.load(elmo.folder).layers([sentence])[0] for sentence in SENTENCES]
    monkeypatch.setattr(encoder, "_ROWS_AT_ONCE", {"cpu": 5})
    monkeypatch.setattr(encoder, "_CACHE_VALUES", 64 * 4)
    together = wordvec.load(elmo.folder, device="cpu").layers(SENTENCES[::-1])[::-1]
    for sentence, one, other in zip(SENTENCES, alone, together, strict=True):
        assert (one.shape, one.dtype) == ((3, len(sentence), 128), np.float32)
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_only_the_upper_layers_see_context(elmo):
    first, second = wordvec.load(elmo.folder).layers([["a", "ship"], ["soup", "ship"]])
    np.testing.assert_allclose(first[0, 1], second[0, 1], atol=1e-6)
    assert np.abs(first[1, 1] - second[1, 1]).max() > 0.01


def test_a_learned_mix_is_saved_and_then_used(elmo, tmp_path):
    model, mix = wordvec.load(elmo.folder), wordvec.ScalarMix(3)
    (layers,) = model.layers(SENTENCES[:1])
    optimizer = torch.optim.Adam(mix.parameters(), 0.5)
    for _ in range(200):
        optimizer.zero_grad()
        (mix(layers) - 2 * torch.from_numpy(layers[2])).square().mean().backward()
        optimizer.step()
    model.with_mix(mix).save(tmp_path)
    saved, texts = wordvec.load(tmp_path), ["The ship and the mast."]
    np.testing.assert_allclose(saved.encode(texts), model.with_layer(2).encode(texts), atol=0.02)
    assert not np.allclose(saved.encode(texts), model.encode(texts), atol=0.02)


@pytest.mark.parametrize("token_encoder", ["characters", "words"])
def test_continuing_starts_from_the_parents_loss(tmp_path, token_encoder):
    first, second = (
        prepare_here(write_jsonl(tmp_path / f"{n}.jsonl", documents(200, n)), tmp_path / f"c{n}")
        for n in (1, 2)
    )
    settings = ElmoSettings(epochs=2, layers=3, token_encoder=token_encoder)
    parent = train_here(first, tmp_path / "parent", settings)
    child = train_here(second, tmp_path / "child", ElmoSettings(epochs=1), parent)
    starts = [model.manifest.training.progress.curve[0].loss for model in (parent, child)]
    assert starts[1] < 0.8 * starts[0]
    assert len(wordvec.load(child.folder).layers([["ship"]])[0]) == 4


def test_the_word_encoder_can_start_from_cbow(corpus, cbow, tmp_path):
    settings = ElmoSettings(token_encoder="words", learning_rate=1e-9, max_minutes=1e-4)
    recipe, workspace = planned(corpus, tmp_path, settings)
    manifest = replace(recipe, word_vectors=cbow).train(workspace, Group())
    ModelFolder(tmp_path, manifest).identified().manifest.write(tmp_path)
    ship, sail, soup = wordvec.load(tmp_path).word_vectors(["ship", "sail", "soup"])[0]
    assert np.linalg.norm(ship - sail) < 0.5 * np.linalg.norm(ship - soup)
