"""Named arrays in safetensors files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, load_file, save_file

from wordvec.errors import UserError
from wordvec.storage.files import replacing, stored
from wordvec.storage.paths import filesystem_of

Tensors = dict[str, np.ndarray]


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        try:
            save_file({name: np.asarray(a, order="C") for name, a in tensors.items()}, partial)
        except SafetensorError as error:
            raise UserError(f"{path} cannot be written: {error}") from None
        partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read


def read_tensors(path: Path) -> Tensors:
    with stored(path):
        return load(path.read_bytes()) if filesystem_of(path) else load_file(path)
