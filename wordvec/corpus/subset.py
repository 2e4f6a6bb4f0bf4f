"""A corpus of some of another corpus's documents, made without tokenizing again."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash

from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.shard import SHARDS, Shard, read_documents_of, read_group, store_shard
from wordvec.corpus.windows import join
from wordvec.errors import TooSmallError
from wordvec.storage.files import key_of, share
from wordvec.storage.output import Output
from wordvec.storage.tables import read_table
from wordvec.storage.tasks import ResumableTask, RunTasks, TaskFiles, finish_tasks


def union(*hashes: np.ndarray) -> np.ndarray:
    """Sorted, each once. `np.unique` takes fifty times as long for millions of hashes."""
    joined = np.sort(np.concatenate(hashes))
    return joined[np.diff(joined, prepend=~joined[:1]) != 0]


def document_hashes(corpus: Corpus) -> np.ndarray:
    return union(*(read_documents_of(corpus.folder, shard)[0] for shard in corpus.shards))


def is_among(hashes: np.ndarray, sorted_hashes: np.ndarray) -> np.ndarray:
    found = np.zeros(len(hashes), bool)
    if len(sorted_hashes):
        order = np.argsort(hashes)  # searches in rising order stay in the cache
        wanted = hashes[order]
        found[order] = sorted_hashes.take(sorted_hashes.searchsorted(wanted), mode="clip") == wanted
    return found


@dataclass(frozen=True)
class SubsetTask(ResumableTask[Shard]):
    source: Path
    shard: Shard
    wanted: bytes
    """A bit for each window."""
    folder: Path

    @cached_property
    def files(self) -> TaskFiles:
        key = key_of(self.shard.key, xxhash.xxh3_64_hexdigest(self.wanted))
        return TaskFiles(self.folder / SHARDS, key)

    def work(self) -> Shard:
        source, shard = self.source, self.shard
        documents, held = read_documents_of(source, shard)
        rows = np.flatnonzero(np.unpackbits(np.frombuffer(self.wanted, np.uint8)))
        if len(rows) == len(documents):
            for path in (shard.windows_path, shard.types_path):
                share(source / path, self.folder / path)
            return shard
        groups = range(len(shard.groups + shard.held_out_groups))
        whole = join([read_group(source, shard, group, sentences=True) for group in groups])
        windows = whole.take(rows)
        used = np.bincount(windows.tokens, minlength=shard.types) > 0
        new_ids = np.cumsum(used, dtype=np.int32) - 1
        windows = windows.with_tokens(new_ids[windows.tokens])
        types = read_table(source / shard.types_path, ["type", "word"]).filter(used)
        count = len(union(documents[rows]))
        return store_shard(
            self.folder, self.files.key, windows, types, documents[rows], held[rows], count
        )


def build_subset(
    output: Output[CorpusManifest],
    corpus: Corpus,
    documents: np.ndarray,
    run: RunTasks,
    *,
    with_held_out: bool,
) -> Corpus:
    """The windows of the documents with these sorted hashes."""
    tasks = {}
    for shard in corpus.shards:
        hashes, held = read_documents_of(corpus.folder, shard)
        wanted = is_among(hashes, documents)
        if corpus.holds_out and not with_held_out:
            wanted &= ~held
        if wanted.any():
            task = SubsetTask(corpus.folder, shard, np.packbits(wanted).tobytes(), output.folder)
            tasks[task.files.key] = task
    if not tasks:
        raise TooSmallError("no text is left to train on.")
    shards = finish_tasks(list(tasks.values()), Shard, run)
    share(corpus.folder / corpus.manifest.rejected, output.folder / corpus.manifest.rejected)
    changes = {
        "inputs": key_of(list(tasks)),
        "shards": tuple(shards),
        "tasks": tuple(f"{SHARDS}/{task.files.receipt_path.name}" for task in tasks.values()),
    }
    manifest = corpus.manifest.model_copy(update=changes)
    output.commit(manifest)
    return Corpus(output.folder, manifest)
