"""The work of `embed`, without Ray: from input files to a committed generation."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from wordvec.collection.collection import (
    Collection,
    CollectionManifest,
    Counts,
    Part,
    Space,
)
from wordvec.collection.parts import CarryTask, PartFiles, Selection, pack
from wordvec.collection.reconcile import INDEX, Side, reconcile, write_index
from wordvec.collection.row_states import SCAN
from wordvec.collection.rows import common_schema
from wordvec.collection.scan import Receipt, ScanJob, ScanTask
from wordvec.collection.settings import EmbedSettings
from wordvec.corpus.windows import offsets_of
from wordvec.errors import UserError
from wordvec.reading.rejects import check_rejects, gather_rejects, lines_before
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import PIECE_BYTES, Source, plan_tasks
from wordvec.storage.files import key_of, replacing
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.output import Output
from wordvec.storage.tables import read_table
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

    @cached_property
    def _cursor(self) -> str:
        previous = self.output.previous
        return key_of(self.inputs, previous and previous.history[-1].cursor)

    def run(self, run: Runner, device: Device) -> Collection:
        folder, previous = self.output.folder, self.output.previous
        base = Collection(folder, previous) if previous and self._can_build_on(previous) else None
        tasks = self._scan_tasks(base, device)
        try:
            if waiting := [task for task in tasks if task.receipt() is None]:
                run(waiting, embeds=True)
            old = Side.of([folder / previous.index] if previous else [], INDEX)
            new = Side.of([task.path("scan") for task in tasks], SCAN)
            changes, versioned = self._table("changes"), self.settings.version_column is not None
            found = reconcile(old, new, changes, self.space.row_key, versioned=versioned)
            self._check(found, len(old.kept), tasks)
        except UserError:
            if previous is None:
                self.output.prune(None)
            raise

        receipts = [receipt for task in tasks if (receipt := task.receipt())]
        manifest = self._generation(self._count(tasks, receipts, found))
        if base and not found["upserts"] + found["deletes"]:
            latest = {name: getattr(manifest, name) for name in ("inputs", "rejected", "counts")}
            manifest = base.manifest.model_copy(update=latest)
        else:
            old_rows, new_rows = write_index(self._table("index"), old, new)
            selections = _old_rows(base, old_rows) if base else []
            parts = self._carry(selections + _new_rows(tasks, receipts, new_rows), manifest, run)
            manifest = manifest.model_copy(update={"parts": parts}).succeeding(
                previous, self._cursor, reload=base is None
            )
        self.output.commit(manifest)
        return Collection(folder, manifest)

    def _table(self, label: str) -> Path:
        return self.output.folder / f"{label}-{self._cursor}.parquet"

    def _count(
        self, tasks: Sequence[ScanTask], receipts: Sequence[Receipt], found: Counter[str]
    ) -> Counts:
        """Also gathers the rejects, unless they are too many."""
        rejected = sum(receipt.rejected_rows for receipt in receipts)
        offsets = lines_before([task.pieces for task in tasks], [r.range_lines for r in receipts])
        rejects = [
            (task.path("rejected"), offset)
            for task, offset, receipt in zip(tasks, offsets, receipts, strict=True)
            if receipt.rejected_rows
        ]
        counts = Counts(input_rows=rejected + found["read"], rejected=rejected, **found)
        check_rejects(rejected, counts.input_rows, rejects, self.reading.max_rejected)
        gather_rejects(self._table("rejected"), rejects)
        return counts

    def _can_build_on(self, previous: CollectionManifest) -> bool:
        old = Collection(self.output.folder, previous)
        files = (
            path
            for part in previous.parts
            for path in (old.vectors_path(part), old.terms_path(part))
        )
        return previous.space == self.space and all(path.exists() for path in files)

    def _scan_tasks(self, base: Collection | None, device: Device) -> list[ScanTask]:
        folder, previous = self.output.folder, self.output.previous
        known = np.array([2**64 - 1], np.uint64)
        if base:
            known = np.append(read_table(folder / base.manifest.index, ["digest"])["digest"], known)
            known.sort()
        key = key_of(self._rules, previous and previous.history[-1].cursor, len(known) - 1)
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
            known.tofile(partial)
        # ELMo on a CPU is slow enough that small pieces pay: they balance, and a kill loses little.
        slow = self.model.manifest.kind == "elmo" and device == "cpu"
        piece_bytes = PIECE_BYTES // 32 if slow else PIECE_BYTES // 2
        return [
            ScanTask(job, pieces) for pieces in plan_tasks(self.files, self.reading, piece_bytes)
        ]

    def _check(self, found: Counter[str], old_documents: int, tasks: Sequence[ScanTask]) -> None:
        deleted = found["documents_deleted"]
        if deleted > _MOST_DELETED * old_documents and not self.settings.allow_mass_delete:
            raise UserError(
                f"this would delete {deleted:,} of the collection's "
                f"{old_documents:,} documents. If the input is complete, run again with "
                "--allow-mass-delete."
            )
        if not found["documents"] and not old_documents:
            reasons = (r for task in tasks for r in read_table(task.path("rejected"))["reason"][:1])
            raise UserError(
                f"no document could be embedded: {next(reasons, 'all are marked deleted')}."
            )

    def _carry(
        self, selections: list[Selection], manifest: CollectionManifest, run: Runner
    ) -> tuple[Part, ...]:
        used = [s for s in selections if s.wanted.any()] or selections
        schema = common_schema([selection.files.schema() for selection in used])
        vectors, terms = self.output.folder / manifest.vectors, self.output.folder / manifest.terms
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

    def _generation(self, counts: Counts) -> CollectionManifest:
        """Still without its parts and its history."""
        return CollectionManifest(
            inputs=self.inputs,
            model=f"model-{self.space.model_id}",
            model_source=self.model_source,
            space=self.space,
            vectors=f"vectors-{self._cursor}",
            terms=f"terms-{self._cursor}",
            parts=(),
            index=self._table("index").name,
            changes=self._table("changes").name,
            rejected=self._table("rejected").name,
            counts=counts,
        )


def _selections(
    files: Sequence[PartFiles], parts: Sequence[Part], wanted: np.ndarray
) -> list[Selection]:
    edges = offsets_of(np.array([part.rows for part in parts], np.int64))
    return list(map(Selection, files, np.split(wanted, edges[1:-1])))


def _old_rows(base: Collection, wanted: np.ndarray) -> list[Selection]:
    parts = base.manifest.parts
    files = [PartFiles(base.vectors_path(part), base.terms_path(part)) for part in parts]
    return _selections(files, parts, wanted)


def _new_rows(
    tasks: Sequence[ScanTask], receipts: Sequence[Receipt], wanted: np.ndarray
) -> list[Selection]:
    made = [
        (task, part)
        for task, receipt in zip(tasks, receipts, strict=True)
        for part in receipt.parts
    ]
    return _selections(
        [task.part_files(part.name) for task, part in made], [part for _, part in made], wanted
    )
