"""The ids of documents that have none in a column. An id that a collection has stored stays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from wordvec.collection.collection import Collection, Space
from wordvec.reading.batch import Documents
from wordvec.reading.documents import read_documents
from wordvec.reading.inputs import Inputs
from wordvec.reading.sources import Piece, Source, is_one_document
from wordvec.storage.tables import read_column, read_table


def ids_of(documents: Documents, *, keeps_hashes: bool) -> tuple[list[str | None], list[bool]]:
    """Each document's id, and whether that is a hash. `None` where a required id is missing."""
    own_ids = documents.ids
    if own_ids is not None and documents.has_id_column:
        return own_ids, [False] * len(own_ids)
    hashes = map(xxhash.xxh3_128_hexdigest, map(str.encode, documents.texts))
    if own_ids is None or keeps_hashes:
        return list(hashes), [True] * len(documents.texts)
    ids = [own or hash_ for own, hash_ in zip(own_ids, hashes, strict=True)]
    return list(ids), [own is None for own in own_ids]


def digests_of(documents: Documents, ids: Sequence[str | None], keep: Sequence[str]) -> list[int]:
    """A hash of all that decides a document's rows: its id, its kept columns and its text."""
    labels = zip(ids, *(documents.extra[name] for name in keep), strict=True)
    seeds = map(xxhash.xxh3_64_intdigest, map(str.encode, map(repr, labels)))
    return list(map(xxhash.xxh3_64_intdigest, map(str.encode, documents.texts), seeds))


def keeps_hashes(collection: Collection) -> bool:
    """Releases before 0.3 did not record it, so there the ids themselves must tell."""
    manifest = collection.manifest
    if manifest.counts.hashed_ids is not None:
        return manifest.keeps_hashes
    batches = read_column([collection.index_path], "id")
    return any(pc.any(pc.match_substring_regex(ids, "^[0-9a-f]{32}$")).as_py() for ids in batches)


def with_distinct_names(inputs: Inputs, previous: Collection | None) -> tuple[Source, ...]:
    """The files, named so that no two whole-file documents share an id.

    Where several INPUT folders hold one name, each file gets as many of the folders above it as
    tell it apart: `a/README.md` and `b/README.md`.
    """
    documents = [file for file in inputs.files if is_one_document(file, inputs.reading)]
    if len(inputs.roots) < 2 or not documents:
        return inputs.files
    stored = _stored_digests(previous, documents)
    by_name: dict[str, list[Source]] = {}
    for file in documents:
        by_name.setdefault(file.name, []).append(file)

    names: dict[Path, str] = {}
    taken = set(by_name)
    for file in documents:  # a longer name that is stored stays, also after its twin has gone
        name = next((n for n in _longer_names(file) if n in stored and n not in taken), None)
        if name:
            names[file.path] = name
            taken.add(name)
    for name, twins in by_name.items():
        unnamed = [file for file in twins if file.path not in names]
        if len(twins) == 1 or not unnamed:
            continue
        if previous and name in stored:
            unnamed.remove(_owner(unnamed, stored[name], inputs, previous.manifest.space))
        uses = Counter(longer for file in twins for longer in _longer_names(file))
        for file in unnamed:
            free = (n for n in _longer_names(file) if uses[n] == 1 and n not in taken)
            names[file.path] = next(free, str(file.path))
            taken.add(names[file.path])
    return tuple(
        file.model_copy(update={"name": names[file.path]}) if file.path in names else file
        for file in inputs.files
    )


def _longer_names(file: Source) -> Iterator[str]:
    """With one more folder each."""
    parts = file.path.parts[1:]
    for length in range(file.name.count("/") + 2, len(parts) + 1):
        yield "/".join(parts[-length:])


def _stored_digests(previous: Collection | None, files: Sequence[Source]) -> dict[str, int]:
    """By id, for the ids that these files might have."""
    if previous is None:
        return {}
    index = read_table(previous.index_path, ["id", "digest"])
    possible = [name for file in files for name in (file.name, *_longer_names(file))]
    index = index.filter(pc.is_in(index["id"], pa.array(possible, pa.large_string())))
    return dict(zip(index["id"].to_pylist(), index["digest"].to_pylist(), strict=True))


def _owner(twins: list[Source], digest: int, inputs: Inputs, space: Space) -> Source:
    """Of files with one name, the one whose text is stored under it; else the first INPUT's."""
    reading = inputs.reading.model_copy(update={"text_column": space.text_columns})
    for file in twins:
        for batch in read_documents(Piece(source=file), reading, space.keep):
            if digest in digests_of(batch, batch.ids or [], space.keep):
                return file
    in_order = (file for root in inputs.roots for file in twins if file.path == root / file.name)
    return next(in_order)
