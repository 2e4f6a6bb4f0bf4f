"""Opening a vectors file that may be compressed, or the only one in a .zip or .tar archive."""

import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from wordvec.errors import UserError
from wordvec.reading.streams import open_bytes, plain_name

_NOT_VECTORS = re.compile(r"\.|(readme|licen[cs]e|copying|notice|meta)\b|.*\.(md|pdf|json)$", re.I)


@contextmanager
def open_vectors(path: Path) -> Iterator[IO[bytes]]:
    """Nothing is unpacked to disk."""
    suffix = plain_name(path).suffix.lower()
    try:
        with open_bytes(path) as stream:
            if suffix == ".zip":
                with zipfile.ZipFile(stream) as archive:
                    names = (m.filename for m in archive.infolist() if not m.is_dir())
                    with archive.open(_only_one(path, names)) as member:
                        yield member
            elif suffix in {".tar", ".tgz"}:
                with tarfile.open(fileobj=stream) as tar:
                    file = tar.extractfile(_only_one(path, (m.name for m in tar if m.isfile())))
                    assert file
                    yield file
            else:
                yield stream
    except (zipfile.BadZipFile, tarfile.TarError, NotImplementedError, RuntimeError) as error:
        raise UserError(f"{path} cannot be unpacked: {error}") from None


def _only_one(path: Path, names: Iterable[str]) -> str:
    files = [name for name in names if not _NOT_VECTORS.match(PurePosixPath(name).name)]
    if len(files) > 1 and len(binary := [name for name in files if name.endswith(".bin")]) == 1:
        twins = {PurePosixPath(name).stem for name in files}
        files = binary if len(twins) == 1 else files  # the same vectors in two formats
    if not files:
        raise UserError(f"{path} holds no file of word vectors.")
    if len(files) > 1:
        raise UserError(
            f"{path} holds several files: {', '.join(files[:6])}. Unpack the one you want."
        )
    return files[0]
