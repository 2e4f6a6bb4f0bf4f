"""A corpus of some of another corpus's documents, made without tokenizing again."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.questions import Rates, withhold
from wordvec.corpus.shard import SHARDS, Shard, read_documents_of, read_group, store_shard
from wordvec.corpus.windows import join
from wordvec.errors import TooSmallError
from wordvec.storage.files import key_of, share
from wordvec.storage.output import Output
from wordvec.storage.tables import read_table, write_table
from wordvec.storage.tasks import ResumableTask, RunTasks, TaskFiles, finish_tasks

_QUESTIONS = "questions"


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
    rates: Rates | None
    folder: Path

    @cached_property
    def files(self) -> TaskFiles:
        key = key_of(self.shard.key, xxhash.xxh3_64_hexdigest(self.wanted), self.rates)
        return TaskFiles(self.folder / SHARDS, key)

    def work(self) -> Shard:
        source, shard = self.source, self.shard
        documents, held = read_documents_of(source, shard)
        rows = np.flatnonzero(np.unpackbits(np.frombuffer(self.wanted, np.uint8)))
        if len(rows) == len(documents) and self.rates is None:
            for path in (shard.windows_path, shard.types_path):
                share(source / path, self.folder / path)
            return shard
        groups = range(len(shard.groups + shard.held_out_groups))
        windows = join([read_group(source, shard, group, sentences=True) for group in groups])
        windows, documents, held = windows.take(rows), documents[rows], held[rows]
        types = read_table(source / shard.types_path, ["type", "word"])
        if self.rates:
            windows, questions = withhold(windows, types, documents, self.rates)
            write_table(self.files.path(_QUESTIONS), questions)
            left = np.flatnonzero(windows.lengths)
            windows, documents, held = windows.take(left), documents[left], held[left]
        used = np.bincount(windows.tokens, minlength=shard.types) > 0
        new_ids = np.cumsum(used, dtype=np.int32) - 1
        windows = windows.with_tokens(new_ids[windows.tokens])
        key, count = self.files.key, len(union(documents))
        return store_shard(self.folder, key, windows, types.filter(used), documents, held, count)


def build_subset(
    output: Output[CorpusManifest],
    corpus: Corpus,
    documents: np.ndarray,
    run: RunTasks,
    rates: Rates | None = None,
) -> Corpus:
    """The windows of the documents with these sorted hashes; with `rates`, less their questions."""
    tasks = {}
    for shard in corpus.shards:
        wanted = is_among(read_documents_of(corpus.folder, shard)[0], documents)
        if wanted.any():
            bits = np.packbits(wanted).tobytes()
            task = SubsetTask(corpus.folder, shard, bits, rates, output.folder)
            tasks[task.files.key] = task
    shards = [shard for shard in finish_tasks(list(tasks.values()), Shard, run) if shard.types]
    if not shards:
        raise TooSmallError("no text is left to train on.")
    share(corpus.folder / corpus.manifest.rejected, output.folder / corpus.manifest.rejected)
    paths = [task.files.receipt_path for task in tasks.values()]
    if rates:
        paths += [task.files.path(_QUESTIONS) for task in tasks.values()]
    changes = {
        "inputs": key_of(list(tasks)),
        "shards": tuple(shards),
        "tasks": tuple(f"{SHARDS}/{path.name}" for path in paths),
    }
    manifest = corpus.manifest.model_copy(update=changes)
    output.commit(manifest)
    return Corpus(output.folder, manifest)


def questions_of(subset: Corpus) -> pa.Table:
    """Those that were withheld from a subset; see `questions.py`."""
    files = (TaskFiles(subset.folder / SHARDS, shard.key) for shard in subset.shards)
    return pa.concat_tables(read_table(one.path(_QUESTIONS)) for one in files)
