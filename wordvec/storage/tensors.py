"""Named arrays in safetensors files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load, load_file, save_file

from wordvec.storage.files import replacing, stored
from wordvec.storage.paths import filesystem_of

Tensors = dict[str, np.ndarray]


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        save_file({name: np.asarray(array, order="C") for name, array in tensors.items()}, partial)
        partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read


def read_tensors(path: Path) -> Tensors:
    with stored(path):
        return load(path.read_bytes()) if filesystem_of(path) else load_file(path)
