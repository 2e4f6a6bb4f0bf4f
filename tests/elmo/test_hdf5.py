import json

import h5py
import numpy as np
import torch

import wordvec
from tests.support import outside_data
from wordvec.elmo import hdf5

ZEROS = ("--initial-state", "zeros")


def test_an_export_imports_with_the_same_vectors(cli, elmo, tmp_path):
    assert (
        cli("export", elmo.folder, "--format", "elmo-hdf5", "--out", tmp_path / "files").code == 0
    )
    assert cli("import", tmp_path / "files", "--out", tmp_path / "model", *ZEROS).code == 0
    before, after = (
        wordvec.load(folder).layers([["A", "ship", "北京"]])[0]
        for folder in (elmo.folder, tmp_path / "model")
    )
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_first_sentences_match_the_original_implementation(cli, tmp_path):
    folder = outside_data("elmo_reference")
    assert cli("import", folder, "--out", tmp_path, *ZEROS).code == 0
    model = wordvec.load(tmp_path)
    for number, sentences in enumerate(json.loads((folder / "sentences.json").read_text())):
        with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as file:
            expected = np.concatenate(file["0"][...], axis=1)
        np.testing.assert_allclose(model.layers([sentences[0].split()])[0][-1], expected, atol=1e-5)


@torch.no_grad()
def test_all_sentences_match_it_when_the_state_is_carried():
    folder = outside_data("elmo_reference")
    network = hdf5.read_published(*hdf5.find_files(folder))
    for number, sentences in enumerate(json.loads((folder / "sentences.json").read_text())):
        states = network.first_states()
        for index, sentence in enumerate(sentences):
            vectors = network.encoder(sentence.split())
            x = torch.cat([vectors[:1], vectors[2:], vectors[1:2]])
            outputs, states = network(torch.stack([x, x.flip(0)]), [1] * len(x), states)
            found = torch.stack([outputs[-1][0], outputs[-1][1].flip(0)])[:, 1:-1]
            with h5py.File(folder / f"lm_embeddings_{number}.hdf5") as file:
                np.testing.assert_allclose(found, file[str(index)][...], atol=1e-5)
