"""The work of `embed`, without Ray: from input files to a committed generation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa

from wordvec.corpus.windows import offsets_of
from wordvec.errors import UserError
from wordvec.retrieval.collection import (
    Collection,
    CollectionManifest,
    Counts,
    Part,
    Space,
)
from wordvec.retrieval.parts import CarryTask, PartFiles, Selection, pack
from wordvec.retrieval.reconcile import INDEX, Reconciled, reconcile
from wordvec.retrieval.row_states import REJECTED
from wordvec.retrieval.rows import common_schema
from wordvec.retrieval.scan import Receipt, ScanJob, ScanTask
from wordvec.retrieval.settings import EmbedSettings
from wordvec.storage.files import key_of, replacing
from wordvec.storage.output import Output
from wordvec.storage.tables import read_table, write_table
from wordvec.text.rejects import check_rejects, gather_rejects, lines_before
from wordvec.text.settings import ReadSettings
from wordvec.text.sources import PIECE_BYTES, Source, plan_tasks
from wordvec.training.model_folder import ModelFolder
from wordvec.training.settings import Device

_MOST_DELETED = 0.2


class Runner(Protocol):
    def __call__(self, tasks: Sequence[Callable[[], None]], *, embeds: bool) -> None: ...


def space_of(model: ModelFolder, reading: ReadSettings, settings: EmbedSettings) -> Space:
    shape = model.manifest.architecture
    return Space(
        model_id=model.manifest.id,
        dim=shape["dim"] if model.manifest.kind == "cbow" else 2 * shape["projection"],
        dtype=settings.dtype,
        unit=settings.unit,
        chunk_tokens=settings.chunk_tokens if settings.unit == "chunk" else None,
        text_columns=reading.text_column,
        keep=settings.keep,
    )


@dataclass(frozen=True)
class Update:
    """One run of `embed` on a collection."""

    output: Output[CollectionManifest]
    model: ModelFolder
    model_source: str
    files: tuple[Source, ...]
    reading: ReadSettings
    settings: EmbedSettings

    @cached_property
    def space(self) -> Space:
        return space_of(self.model, self.reading, self.settings)

    @cached_property
    def _rules(self) -> str:
        return key_of(
            self.space, self.reading, self.settings.version_column, self.settings.deleted_column
        )

    @cached_property
    def inputs(self) -> str:
        return key_of(self._rules, self.files)

    def run(self, run: Runner, device: Device) -> Collection:
        folder, previous = self.output.folder, self.output.previous
        old_index = read_table(folder / previous.index) if previous else INDEX.empty_table()
        base = Collection(folder, previous) if previous and self._can_build_on(previous) else None
        tasks = self._scan_tasks(old_index if base else INDEX.empty_table(), device)
        try:
            if waiting := [task for task in tasks if task.receipt() is None]:
                run(waiting, embeds=True)
            receipts = [receipt for task in tasks if (receipt := task.receipt())]
            scan = pa.concat_tables(read_table(task.path("scan")) for task in tasks)
            result = reconcile(old_index, scan, versioned=self.settings.version_column is not None)
            self._check(result, len(old_index), tasks)
        except UserError:
            if previous is None:
                self.output.prune(None)
            raise

        cursor = key_of(self.inputs, previous and previous.history[-1].cursor)
        rejected = sum(receipt.rejected_rows for receipt in receipts)
        offsets = lines_before([task.pieces for task in tasks], [r.range_lines for r in receipts])
        rejects = [
            (t.path("rejected"), n)
            for t, n, r in zip(tasks, offsets, receipts, strict=True)
            if r.rejected_rows
        ]
        counts = Counts(
            input_rows=rejected + int((scan["rows"].to_numpy() != REJECTED).sum()),
            rejected=rejected,
            documents=len(result.index),
            rows=int(result.index["rows"].to_numpy().sum()),
            **result.counts,
        )
        check_rejects(rejected, counts.input_rows, rejects, self.reading.max_rejected)
        gather_rejects(folder / f"rejected-{cursor}.parquet", rejects)
        latest = {"inputs": self.inputs, "rejected": f"rejected-{cursor}.parquet", "counts": counts}
        if base and not len(result.changes):
            manifest = base.manifest.model_copy(update=latest)
        else:
            selections = _old_rows(base, old_index, result) if base else []
            parts = self._carry(selections + _new_rows(tasks, receipts, scan, result), cursor, run)
            manifest = self._generation(cursor, parts, result, counts, reload=base is None)
        self.output.commit(manifest)
        return Collection(folder, manifest)

    def _can_build_on(self, previous: CollectionManifest) -> bool:
        old = Collection(self.output.folder, previous)
        files = (
            path
            for part in previous.parts
            for path in (old.vectors_path(part), old.terms_path(part))
        )
        return previous.space == self.space and all(path.exists() for path in files)

    def _scan_tasks(self, known: pa.Table, device: Device) -> list[ScanTask]:
        folder, previous = self.output.folder, self.output.previous
        key = key_of(self._rules, previous and previous.history[-1].cursor, len(known))
        job = ScanJob(
            work=folder / f"work-{key}",
            model=self.model.copy_to(folder / f"model-{self.space.model_id}").folder,
            space=self.space,
            reading=self.reading,
            version_column=self.settings.version_column,
            deleted_column=self.settings.deleted_column,
            extra_columns=self.settings.extra_columns,
            known_digests=folder / f"work-{key}" / f"digests-{key}.bin",
            device=device,
        )
        with replacing(job.known_digests) as partial:
            np.sort(np.append(known["digest"].to_numpy(), np.uint64(2**64 - 1))).tofile(partial)
        # ELMo on a CPU is slow enough that small pieces pay: they balance, and a kill loses little.
        slow = self.model.manifest.kind == "elmo" and device == "cpu"
        piece_bytes = PIECE_BYTES // 32 if slow else PIECE_BYTES // 2
        return [
            ScanTask(job, pieces) for pieces in plan_tasks(self.files, self.reading, piece_bytes)
        ]

    def _check(self, result: Reconciled, old_documents: int, tasks: Sequence[ScanTask]) -> None:
        if (
            result.documents_deleted > _MOST_DELETED * old_documents
            and not self.settings.allow_mass_delete
        ):
            raise UserError(
                f"this would delete {result.documents_deleted:,} of the collection's "
                f"{old_documents:,} documents. If the input is complete, run again with "
                "--allow-mass-delete."
            )
        if not len(result.index) and not old_documents:
            reasons = (r for task in tasks for r in read_table(task.path("rejected"))["reason"][:1])
            raise UserError(
                f"no document could be embedded: {next(reasons, 'all are marked deleted')}."
            )

    def _carry(self, selections: list[Selection], cursor: str, run: Runner) -> tuple[Part, ...]:
        used = [s for s in selections if s.wanted.any()] or selections
        schema = common_schema([selection.files.schema() for selection in used])
        vectors, terms = (
            self.output.folder / f"vectors-{cursor}",
            self.output.folder / f"terms-{cursor}",
        )
        tasks = []
        for number, sources in enumerate(pack(selections)):
            name = f"part-{number:016x}.parquet"
            tasks.append(CarryTask(sources, PartFiles(vectors / name, terms / name), schema))
        rewrites = [task for task in tasks if not task.is_light]
        for task in tasks:
            if task.is_light:
                task()
        if rewrites:
            run(rewrites, embeds=False)
        return tuple(Part(name=task.target.vectors.name, rows=task.rows) for task in tasks)

    def _generation(
        self,
        cursor: str,
        parts: tuple[Part, ...],
        result: Reconciled,
        counts: Counts,
        *,
        reload: bool,
    ) -> CollectionManifest:
        manifest = CollectionManifest(
            inputs=self.inputs,
            model=f"model-{self.space.model_id}",
            model_source=self.model_source,
            space=self.space,
            vectors=f"vectors-{cursor}",
            terms=f"terms-{cursor}",
            parts=parts,
            index=f"index-{cursor}.parquet",
            changes=f"changes-{cursor}.parquet",
            rejected=f"rejected-{cursor}.parquet",
            counts=counts,
        )
        write_table(self.output.folder / manifest.index, result.index)
        write_table(
            self.output.folder / manifest.changes,
            result.changes.select([*self.space.row_key, "change"]),
        )
        return manifest.succeeding(self.output.previous, cursor, reload=reload)


def _selections(
    files: Sequence[PartFiles], parts: Sequence[Part], wanted: np.ndarray
) -> list[Selection]:
    edges = offsets_of(np.array([part.rows for part in parts], np.int64))
    return list(map(Selection, files, np.split(wanted, edges[1:-1])))


def _old_rows(base: Collection, index: pa.Table, result: Reconciled) -> list[Selection]:
    parts = base.manifest.parts
    files = [PartFiles(base.vectors_path(part), base.terms_path(part)) for part in parts]
    return _selections(files, parts, np.repeat(result.old_kept, index["rows"].to_numpy()))


def _new_rows(
    tasks: Sequence[ScanTask], receipts: Sequence[Receipt], scan: pa.Table, result: Reconciled
) -> list[Selection]:
    made = [
        (task, part)
        for task, receipt in zip(tasks, receipts, strict=True)
        for part in receipt.parts
    ]
    wanted = np.repeat(result.new_kept, np.maximum(0, scan["rows"].to_numpy()))
    return _selections(
        [task.part_files(part.name) for task, part in made], [part for _, part in made], wanted
    )
