"""Named arrays in safetensors files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from wordvec.errors import UserError
from wordvec.storage.files import replacing, stored
from wordvec.storage.paths import on_disk

Tensors = dict[str, np.ndarray]

_CHECKSUM = "xxh3"


def _checksum(tensors: Tensors) -> str:
    digest = xxhash.xxh3_64()
    for name in sorted(tensors):
        digest.update(tensors[name].ravel().data)
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    with replacing(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        try:
            save_file(arrays, partial, {_CHECKSUM: _checksum(arrays)})
        except SafetensorError as error:
            raise UserError(f"{path} cannot be written: {error}") from None
        partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read


def read_tensors(path: Path) -> Tensors:
    with stored(path), on_disk(path) as name, safe_open(name, "np") as file:
        tensors = {key: file.get_tensor(key) for key in file.offset_keys()}
        expected = (file.metadata() or {}).get(_CHECKSUM)  # release 0.1.0 wrote none
        if expected and expected != _checksum(tensors):
            raise OSError("its checksum does not match")
        return tensors
