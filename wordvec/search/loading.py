"""Mapping the segments of a collection's generation into memory."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from wordvec.collection.collection import Collection, Part
from wordvec.collection.segment import Segment
from wordvec.collection.sketch import Sketch
from wordvec.search.rows import Rows
from wordvec.storage.paths import entry, filesystem_of
from wordvec.storage.tables import read_table

Downloads = Mapping[str, Segment]
"""Segments that were copied from S3, by their ETag. The next generation has most of them too."""

_THREADS = 4


def load_rows(collection: Collection, earlier: Downloads) -> tuple[Rows, Downloads]:
    parts = collection.manifest.parts
    with ThreadPoolExecutor(_THREADS) as pool:
        loaded = list(pool.map(partial(_segment, collection, earlier), parts))
        sketches = []
        if find_spec("faiss"):  # the light install has none, and searches exactly
            sketches = list(pool.map(Sketch, filter(None, map(collection.sketch_path, parts))))
    downloads = {etag: segment for etag, segment in loaded if etag}
    return Rows([segment for _, segment in loaded], sketches), downloads


def _segment(collection: Collection, earlier: Downloads, part: Part) -> tuple[str, Segment]:
    path = collection.segment_path(part)
    if path is None:
        return "", _made_now(collection, part)
    etag = entry(path).stamp if filesystem_of(path) else ""
    return etag, earlier[etag] if etag in earlier else Segment.read(path)


def _made_now(collection: Collection, part: Part) -> Segment:
    """For a generation of a release before 0.3. A temporary file keeps it out of memory."""
    rows, terms = read_table(collection.vectors_path(part)), read_table(collection.terms_path(part))
    with TemporaryDirectory(prefix="wordvec-") as folder:
        path = Path(folder, "segment")
        Segment.of_part(rows, terms, collection.model.manifest.terms).write(path)
        return Segment.read(path)
