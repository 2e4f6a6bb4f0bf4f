"""The work of `prepare`, without Ray: what one task does, and how the tasks become a corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.shard import SHARDS, Shard, write_shard
from wordvec.errors import UserError
from wordvec.reading.documents import read_documents
from wordvec.reading.rejects import JobRejects, ReadingReceipt, TaskRejects
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import PIECE_BYTES, Piece
from wordvec.storage.files import key_of
from wordvec.storage.output import Output
from wordvec.storage.tasks import ResumableTask, RunTasks, TaskFiles, finish_tasks
from wordvec.storage.token_rules import TokenRules

_SHARD_CHARACTERS = PIECE_BYTES * 5 // 4


class PrepareReceipt(ReadingReceipt):
    shards: tuple[Shard, ...]

    def paths(self, files: TaskFiles) -> list[Path]:
        shards = [path for shard in self.shards for path in shard.paths(files)]
        return super().paths(files) + shards


@dataclass(frozen=True)
class PrepareTask(ResumableTask[PrepareReceipt]):
    folder: Path
    pieces: tuple[Piece, ...]
    reading: ReadSettings
    tokenizer: TokenRules

    @cached_property
    def files(self) -> TaskFiles:
        key = key_of(self.pieces, self.reading.defining(), self.tokenizer)
        return TaskFiles(self.folder / SHARDS, key)

    def work(self) -> PrepareReceipt:
        shards: list[Shard] = []
        texts: list[str] = []
        rejects, characters = TaskRejects(), 0
        for batch in self.texts(rejects):
            texts += batch
            characters += sum(map(len, batch))
            if characters >= _SHARD_CHARACTERS:
                shards.append(write_shard(self.folder, texts, self.tokenizer))
                texts, characters = [], 0
        if texts:
            shards.append(write_shard(self.folder, texts, self.tokenizer))
        return PrepareReceipt(shards=tuple(shards), **rejects.write(self.files))

    def texts(self, rejects: TaskRejects) -> Iterator[list[str]]:
        """In batches."""
        for piece in self.pieces:
            for batch in read_documents(piece, self.reading):
                rejects.add(piece.source.path, batch.rejects)
                rejects.range_lines += batch.range_lines
                yield batch.texts

    def kept_paths(self) -> list[Path]:
        """What lets a later run skip this task."""
        return [self.files.receipt_path]


def build_corpus(
    output: Output[CorpusManifest], tasks: Sequence[PrepareTask], inputs: str, run: RunTasks
) -> Corpus:
    """Have `run` do the tasks that are not finished yet, then commit all of them."""
    shards: list[Shard] = []
    rejects = JobRejects()
    for task, receipt in zip(tasks, finish_tasks(tasks, PrepareReceipt, run), strict=True):
        shards += [shard for shard in receipt.shards if shard.types]
        rejects.add(task.pieces[0], task.files, receipt)
    if not shards:
        raise UserError("the input is empty: its documents hold no tokens.")
    task_paths = [path for task in tasks for path in task.kept_paths()] + rejects.paths
    manifest = CorpusManifest(
        inputs=inputs,
        tokenizer=tasks[0].tokenizer,
        shards=tuple(shards),
        rejected=f"rejected-{inputs}.parquet",
        rejected_rows=rejects.count,
        tasks=tuple(f"{SHARDS}/{path.name}" for path in task_paths),
    )
    rejects.gather(
        output.folder / manifest.rejected,
        other_rows=sum(shard.documents for shard in shards),
        most=tasks[0].reading.max_rejected,
    )
    output.commit(manifest)
    return Corpus(output.folder, manifest)
