"""The published format: an options file and HDF5 weights, as bilm-tf and AllenNLP read them."""

import json
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import torch

from wordvec.elmo.network import Network
from wordvec.elmo.settings import Architecture
from wordvec.errors import UserError
from wordvec.reading.streams import read_lines
from wordvec.storage.files import replacing, write_text
from wordvec.training.simd import LANES
from wordvec.training.stepper import to_arrays

OPTIONS, WEIGHTS = "options.json", "weights.hdf5"

_WARM_UP = (
    "The committee met on Tuesday to discuss the report , which had been delayed for a month .",
    "She said that prices would probably rise again before the end of the year .",
    "Most of the people who live near the river have never seen it freeze .",
    "After the game , the coach told reporters that he was proud of his players .",
)


def _datasets(network: Network) -> Iterator[tuple[str, np.ndarray]]:
    """Each dataset's name, and a view of our weights that has its published shape."""
    shape, ours = network.shape, to_arrays(network)
    yield "char_embed", ours["encoder.embedding"]
    biases = np.split(ours["encoder.bias"], np.cumsum([count for _, count in shape.filters]))
    for i, (width, count) in enumerate(shape.filters):
        yield f"CNN/W_cnn_{i}", ours[f"encoder.filters.{i}"].reshape(1, width, -1, count)
        yield f"CNN/b_cnn_{i}", biases[i]
    for i in range(shape.highways):
        for letter, name in (("W", "weight"), ("b", "bias")):
            transform, carry = np.split(ours[f"encoder.highways.{i}.linear.{name}"], 2)
            yield f"CNN_high_{i}/{letter}_transform", transform.T
            yield f"CNN_high_{i}/{letter}_carry", carry.T
    yield "CNN_proj/W_proj", ours["encoder.projection.weight"].T
    yield "CNN_proj/b_proj", ours["encoder.projection.bias"]
    for layer in range(shape.layers):
        for direction in range(2):
            group = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
            yield f"{group}/W_0", ours[f"layers.{layer}.weight"][direction]
            yield f"{group}/B", ours[f"layers.{layer}.bias"][direction, 0]
            yield f"{group}/W_P_0", ours[f"layers.{layer}.projection"][direction]


def _implicit_bias(name: str, cells: int) -> np.ndarray | float:
    """TensorFlow adds 1 to the forget gate, so the file's bias lacks it."""
    return np.repeat(np.array([0, 0, 1, 0], np.float32), cells) if name.endswith("/B") else 0.0


def _only(folder: Path, patterns: tuple[str, ...], what: str) -> Path:
    found = sorted(
        path for pattern in patterns for path in folder.glob(pattern) if path.name[0] != "."
    )
    named = [path for path in found if what in path.name.lower()] or found
    if len(named) != 1:
        raise UserError(
            f"{folder} must hold one ELMo {what} file ({patterns[0]}); it has {len(named)}."
        )
    return named[0]


def find_files(folder: Path) -> tuple[Path, Path]:
    return _only(folder, ("*.json",), "options"), _only(folder, ("*.hdf5", "*.h5"), "weights")


def _read_options(path: Path) -> Architecture:
    text = "\n".join(read_lines(path))
    try:
        options = json.loads(text)
        lstm, characters = options["lstm"], options["char_cnn"]
        shape = Architecture(
            cells=lstm["dim"],
            projection=lstm["projection_dim"],
            layers=lstm["n_layers"],
            skip_connections=lstm.get("use_skip_connections", False),
            cell_clip=lstm.get("cell_clip"),
            projection_clip=lstm.get("proj_clip"),
            filters=characters["filters"],
            highways=characters["n_highway"],
            activation=characters["activation"],
            character_dim=characters["embedding"]["dim"],
            word_characters=characters["max_characters_per_token"],
        )
    except KeyError as error:
        raise UserError(f"{path} is not an ELMo options file: it lacks {error}.") from None
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not an ELMo options file: {error}") from None
    if shape.cells % LANES:
        raise UserError(f"{path}: the LSTM's dim must be a multiple of {LANES}.")
    return shape


def read_published(options: Path, weights: Path) -> Network:
    network = Network(_read_options(options))
    try:
        with h5py.File(weights) as file:
            for name, view in _datasets(network):
                if name not in file or file[name].shape != view.shape:
                    raise UserError(
                        f"{weights} does not match {options.name}: "
                        f"it lacks {name} of shape {view.shape}."
                    )
                view[...] = file[name][...] + _implicit_bias(name, network.shape.cells)
    except OSError as error:
        raise UserError(f"{weights} cannot be read: {error}") from None
    return network


@torch.no_grad()
def warm_up(network: Network) -> None:
    """Start sentences from the state after a few ordinary ones, as stateful training had it."""
    states = network.first_states()
    for sentence in _WARM_UP:
        vectors = network.encoder(sentence.split())
        marked = torch.cat([vectors[:1], vectors[2:], vectors[1:2]])
        _, states = network(torch.stack([marked, marked.flip(0)]), [1] * len(marked), states)
    network.first_hidden = torch.stack([state.hidden for state in states])
    network.first_cell = torch.stack([state.cell for state in states])


def write_published(network: Network, folder: Path) -> None:
    shape = network.shape
    if shape.token_encoder != "characters":
        raise UserError("elmo-hdf5 holds models with the `characters` token encoder only.")
    with replacing(folder / WEIGHTS) as partial, h5py.File(partial, "w") as file:
        for name, view in _datasets(network):
            file[name] = view - _implicit_bias(name, shape.cells)
    lstm = {
        "dim": shape.cells,
        "projection_dim": shape.projection,
        "n_layers": shape.layers,
        "use_skip_connections": shape.skip_connections,
        "cell_clip": shape.cell_clip,
        "proj_clip": shape.projection_clip,
    }
    characters = {
        "filters": shape.filters,
        "n_highway": shape.highways,
        "activation": shape.activation,
        "embedding": {"dim": shape.character_dim},
        "max_characters_per_token": shape.word_characters,
        "n_characters": 262,
    }
    write_text(folder / OPTIONS, json.dumps({"lstm": lstm, "char_cnn": characters}, indent=1))
