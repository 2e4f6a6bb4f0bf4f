"""The work of `prepare`, without Ray: what one task does, and how the tasks become a corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.corpus.shard import Shard, write_shard
from wordvec.errors import UserError
from wordvec.reading.documents import Reject, read_documents
from wordvec.reading.rejects import check_rejects, gather_rejects, lines_before, rejects_table
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import PIECE_BYTES, Piece
from wordvec.storage.files import key_of, write_text
from wordvec.storage.manifest import Record
from wordvec.storage.output import Output
from wordvec.storage.tables import write_table
from wordvec.storage.token_rules import TokenRules

_SHARD_CHARACTERS = PIECE_BYTES * 5 // 4


class Receipt(Record):
    """What one task made. It is written last, so a task that has one is finished."""

    shards: tuple[Shard, ...]
    rejected_rows: int
    range_lines: int


@dataclass(frozen=True)
class PrepareTask:
    folder: Path
    pieces: tuple[Piece, ...]
    reading: ReadSettings
    tokenizer: TokenRules

    @property
    def key(self) -> str:
        return key_of(self.pieces, self.reading, self.tokenizer)

    @property
    def receipt_path(self) -> str:
        return f"shards/task-{self.key}.json"

    @property
    def rejects_path(self) -> str:
        return f"shards/rejected-{self.key}.parquet"

    def receipt(self) -> Receipt | None:
        """The receipt, if the task is finished and its files are still there."""
        if not (receipt := Receipt.stored_in(self.folder / self.receipt_path)):
            return None
        paths = [path for s in receipt.shards for path in (s.windows_path, s.types_path)]
        return receipt if all((self.folder / path).exists() for path in paths) else None

    def __call__(self) -> None:
        shards: list[Shard] = []
        rejects: list[tuple[Path, Reject]] = []
        texts: list[str] = []
        characters = range_lines = 0
        for piece in self.pieces:
            for batch in read_documents(piece, self.reading):
                texts += batch.texts
                rejects += [(piece.source.path, reject) for reject in batch.rejects]
                range_lines += batch.range_lines
                characters += sum(map(len, batch.texts))
                if characters >= _SHARD_CHARACTERS:
                    shards.append(write_shard(self.folder, texts, self.tokenizer))
                    texts, characters = [], 0
        if texts:
            shards.append(write_shard(self.folder, texts, self.tokenizer))
        if rejects:
            write_table(self.folder / self.rejects_path, rejects_table(rejects))
        receipt = Receipt(shards=tuple(shards), rejected_rows=len(rejects), range_lines=range_lines)
        write_text(self.folder / self.receipt_path, receipt.model_dump_json())


def build_corpus(
    output: Output[CorpusManifest],
    tasks: Sequence[PrepareTask],
    inputs: str,
    run: Callable[[Sequence[PrepareTask]], object],
) -> Corpus:
    """Have `run` do the tasks that are not finished yet, then commit all of them."""
    if waiting := [task for task in tasks if task.receipt() is None]:
        run(waiting)
    receipts = [receipt for task in tasks if (receipt := task.receipt())]
    offsets = lines_before([task.pieces for task in tasks], [r.range_lines for r in receipts])
    rejects = {
        task.rejects_path: offset
        for task, receipt, offset in zip(tasks, receipts, offsets, strict=True)
        if receipt.rejected_rows
    }
    manifest = CorpusManifest(
        inputs=inputs,
        tokenizer=tasks[0].tokenizer,
        shards=tuple(shard for receipt in receipts for shard in receipt.shards if shard.types),
        rejected=f"rejected-{inputs}.parquet",
        rejected_rows=sum(receipt.rejected_rows for receipt in receipts),
        tasks=(*(task.receipt_path for task in tasks), *rejects),
    )
    if not manifest.shards:
        raise UserError("the input is empty: its documents hold no tokens.")
    parts = [(output.folder / path, offset) for path, offset in rejects.items()]
    rows = manifest.rejected_rows + sum(shard.documents for shard in manifest.shards)
    check_rejects(manifest.rejected_rows, rows, parts, tasks[0].reading.max_rejected)
    gather_rejects(output.folder / manifest.rejected, parts)
    output.commit(manifest)
    return Corpus(output.folder, manifest)
