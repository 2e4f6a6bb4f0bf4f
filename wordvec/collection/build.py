"""The work of `embed`, without Ray: from input files to a committed generation.

1. Tasks scan the input. They note every document, and embed those whose rows are not stored yet.
2. The scans are reconciled with the collection's index, which gives the changes.
3. The rows that stay and the new ones are carried into the next generation's parts.

A run that fails leaves its finished scans in a work folder. The next run repeats no piece that is
as it was, and takes from the others the vectors of every document that is as it was. The
generation that is kept for a rollback lends its vectors in the same way.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import xxhash

from wordvec.collection import sketch
from wordvec.collection.collection import Collection, CollectionManifest, Counts, Part, Space
from wordvec.collection.ids import keeps_hashes, with_distinct_names
from wordvec.collection.kept import common_schema
from wordvec.collection.parts import PartFiles, Selection, carry, select_rows
from wordvec.collection.reconcile import (
    INDEX,
    Comparison,
    Side,
    list_every_row,
    reconcile,
    write_as_scan,
    write_index,
)
from wordvec.collection.row_states import SCAN, RowRules, State
from wordvec.collection.scan import ScanJob, ScanReceipt, ScanTask
from wordvec.collection.settings import EmbedSettings
from wordvec.errors import UserError
from wordvec.reading.inputs import Inputs
from wordvec.reading.rejects import JobRejects
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import PIECE_BYTES, plan_tasks
from wordvec.storage.files import key_of, replacing
from wordvec.storage.model_folder import ModelFolder
from wordvec.storage.output import Output
from wordvec.storage.tables import count_rows, read_table
from wordvec.storage.tasks import Task, TaskFiles, finish_tasks
from wordvec.training.settings import Device

_MOST_DELETED = 0.2


class Runner(Protocol):
    def __call__(self, tasks: Sequence[Task], *, embeds: bool) -> None: ...


def space_of(model: ModelFolder, reading: ReadSettings, settings: EmbedSettings) -> Space:
    shape = model.manifest.architecture
    own_dim = shape["dim"] if model.manifest.kind == "cbow" else 2 * shape["projection"]
    return Space(
        model_id=model.manifest.id,
        dim=model.manifest.table_dim or own_dim,
        dtype=settings.dtype,
        unit=settings.unit,
        chunk_tokens=settings.chunk_tokens if settings.unit == "chunk" else None,
        headings=settings.headings and settings.unit == "chunk",
        text_columns=reading.text_column,
        keep=settings.keep,
    )


class Built(NamedTuple):
    collection: Collection
    retyped: dict[str, str]
    """The kept columns whose type has changed, each with its new type."""


class _Scan(NamedTuple):
    """A table of documents, and the parts with the rows of those that it says were embedded."""

    table: Path
    parts: list[tuple[Part, PartFiles]]

    @classmethod
    def of(cls, files: TaskFiles, receipt: ScanReceipt) -> "_Scan":
        return cls(files.path("scan"), receipt.stored_parts(files))


@dataclass(frozen=True)
class Build:
    """One run of `embed` on a collection."""

    output: Output[CollectionManifest]
    model: ModelFolder
    model_source: str
    inputs: Inputs
    settings: EmbedSettings
    keeps_fallback: bool = True
    """Whether the rows of the model before this one stay, for a rollback."""

    @cached_property
    def space(self) -> Space:
        return space_of(self.model, self.inputs.reading, self.settings)

    def finished(self) -> Collection | None:
        """The collection, if this very input made it."""
        manifest = self.output.finished(self._key)
        if manifest is None or not Collection(self.output.folder, manifest).is_whole():
            return None
        if manifest.counts.hashed_ids is None and self._keeps_hashes:
            return None  # an earlier release did not count its hashes, so the input is read once
        return Collection(self.output.folder, manifest)

    def run(self, run: Runner, device: Device) -> Built:
        scans, rejects, lenders = self._scan(run, device)

        old = Side.of([self._previous.index_path] if self._previous else [], INDEX)
        new = Side.of([scan.table for scan in scans + lenders], SCAN)
        comparison = Comparison(
            self.space.row_key,
            versioned=self.settings.version_column is not None,
            same_space=self._base is not None,
            input_rows=len(new.kept) - sum(count_rows(scan.table) for scan in lenders),
        )
        found = reconcile(old, new, comparison, self._table("changes"))
        self._check(found, len(old.kept), rejects)
        most = self.inputs.reading.max_rejected
        rejects.gather(self._table("rejected"), other_rows=found["read"], most=most)
        counts = Counts(input_rows=rejects.count + found["read"], rejected=rejects.count, **found)

        manifest, retyped = self._manifest(counts), dict[str, str]()
        if self._base and counts.upserts == counts.deletes == 0:  # no new generation
            names = ("inputs", "rejected", "counts", "keeps_hashes")
            latest = {name: getattr(manifest, name) for name in names}
            manifest = self._base.manifest.model_copy(update=latest)
        else:
            selections = self._selections(old, new, scans + lenders)
            manifest, retyped = self._next_generation(manifest, selections, run)
        if not self.keeps_fallback:
            manifest = manifest.model_copy(update={"fallback": None})
        self.output.commit(manifest)
        return Built(Collection(self.output.folder, manifest), retyped)

    @cached_property
    def _key(self) -> str:
        settings, reading = self.settings, self.inputs.reading.defining()
        rules = key_of(self.space, reading, settings.version_column, settings.deleted_column)
        return key_of(rules, self.inputs.files)

    @cached_property
    def _previous(self) -> Collection | None:
        manifest = self.output.previous
        return Collection(self.output.folder, manifest) if manifest else None

    @cached_property
    def _base(self) -> Collection | None:
        """The previous generation, if its rows can be kept."""
        previous = self._previous
        if previous and previous.manifest.space == self.space and previous.is_whole():
            return previous
        return None

    @property
    def _previous_cursor(self) -> str | None:
        return self._previous.manifest.history[-1].cursor if self._previous else None

    @cached_property
    def _cursor(self) -> str:
        return key_of(self._key, self._previous_cursor)

    @cached_property
    def _keeps_hashes(self) -> bool:
        return self._previous is not None and keeps_hashes(self._previous)

    def _table(self, label: str) -> Path:
        return self.output.folder / f"{label}-{self._cursor}.parquet"

    def _scan(self, run: Runner, device: Device) -> tuple[list[_Scan], JobRejects, list[_Scan]]:
        """The scans of the input, their rejects, and the scans that only lend vectors."""
        key = key_of(self.space, self._previous_cursor, self._base is not None)
        work = self.output.folder / f"work-{key}"
        left = ((files, files.receipt(ScanReceipt)) for files in TaskFiles.all_in(work))
        lenders = [_Scan.of(files, receipt) for files, receipt in left if receipt]
        lenders += self._fallback_scans(work / f"fallback-{key}.parquet")

        tasks = self._scan_tasks(work, self._write_known_digests(work, lenders), device)
        receipts = finish_tasks(tasks, ScanReceipt, partial(run, embeds=True))
        scans, rejects = [], JobRejects()
        for task, receipt in zip(tasks, receipts, strict=True):
            scans.append(_Scan.of(task.files, receipt))
            rejects.add(task.pieces[0], task.files, receipt)
        own = {scan.table for scan in scans}
        return scans, rejects, [scan for scan in lenders if scan.table not in own]

    def _fallback_scans(self, table: Path) -> list[_Scan]:
        """One, if this run goes back to the model before."""
        fallback = self._previous and self._previous.fallback
        if not fallback or fallback.manifest.space != self.space or not fallback.is_whole():
            return []
        write_as_scan(table, fallback.index_path)
        return [_Scan(table, _stored_parts(fallback))]

    def _write_known_digests(self, work: Path, lenders: list[_Scan]) -> Path:
        digests = [np.array([2**64 - 1], np.uint64)]  # an empty file cannot be mapped
        if self._base:
            digests.append(read_table(self._base.index_path, ["digest"])["digest"].to_numpy())
        for lender in lenders:
            scan = read_table(lender.table, ["digest", "state"])
            digests.append(scan["digest"].to_numpy()[scan["state"].to_numpy() == State.EMBEDDED])
        known = np.concatenate(digests)
        known.sort()
        path = work / f"digests-{xxhash.xxh3_64_hexdigest(known.data)}.bin"
        with replacing(path) as unfinished:
            known.tofile(unfinished)
        return path

    def _scan_tasks(self, work: Path, known_digests: Path, device: Device) -> list[ScanTask]:
        settings, reading = self.settings, self.inputs.reading
        job = ScanJob(
            work=work,
            model=self.model.copy_to(self.output.folder / f"model-{self.space.model_id}").folder,
            space=self.space,
            reading=reading,
            rules=RowRules(
                settings.keep, settings.version_column, settings.deleted_column, self._keeps_hashes
            ),
            extra_columns=settings.extra_columns,
            known_digests=known_digests,
            device=device,
        )
        # ELMo on a CPU is slow enough that small pieces pay: they balance, and a kill loses little.
        slow = self.model.manifest.kind == "elmo" and device == "cpu"
        piece_bytes = PIECE_BYTES // 32 if slow else PIECE_BYTES // 2
        files = with_distinct_names(self.inputs, self._previous)
        return [ScanTask(job, pieces) for pieces in plan_tasks(files, reading, piece_bytes)]

    def _check(self, found: Counter[str], old_documents: int, rejects: JobRejects) -> None:
        deleted = found["deleted"]
        if deleted > _MOST_DELETED * old_documents and not self.settings.allow_mass_delete:
            raise UserError(
                f"this would delete {deleted:,} of the collection's "
                f"{old_documents:,} documents. If the input is complete, run again with "
                "--allow-mass-delete."
            )
        if not found["documents"] and not old_documents:
            reason = rejects.first() if rejects.count else "all are marked deleted"
            raise UserError(f"no document could be embedded: {reason}.")

    def _manifest(self, counts: Counts) -> CollectionManifest:
        """Still without its parts and its history."""
        all_hashed = counts.hashed_ids == counts.documents
        return CollectionManifest(
            inputs=self._key,
            model=f"model-{self.space.model_id}",
            model_source=self.model_source,
            space=self.space,
            vectors=f"vectors-{self._cursor}",
            terms=f"terms-{self._cursor}",
            segments=f"segments-{self._cursor}",
            has_sketches=counts.rows > sketch.EXACT_ROWS,
            parts=(),
            index=self._table("index").name,
            changes=self._table("changes").name,
            rejected=self._table("rejected").name,
            counts=counts,
            keeps_hashes=bool(counts.hashed_ids) and (self._keeps_hashes or all_hashed),
        )

    def _selections(self, old: Side, new: Side, scans: list[_Scan]) -> list[Selection]:
        """Write the new index. Returns where its documents' rows are stored, in its order."""
        old_rows, new_rows = write_index(self._table("index"), old, new)
        old_parts = _stored_parts(self._base) if self._base else []
        new_parts = [part for scan in scans for part in scan.parts]
        return select_rows(old_parts, old_rows) + select_rows(new_parts, new_rows)

    def _next_generation(
        self, manifest: CollectionManifest, selections: list[Selection], run: Runner
    ) -> tuple[CollectionManifest, dict[str, str]]:
        """Also returns the kept columns whose type changes. That changes every row."""
        used = [selection for selection in selections if selection.wanted.any()] or selections[-1:]
        schema = common_schema([selection.files.schema() for selection in used])
        retyped = {}
        if self._base:
            before = selections[0].files.schema()
            retyped = {new.name: str(new.type) for new in schema if new != before.field(new.name)}
        if retyped:
            list_every_row(self._table("changes"), self._table("index"), self.space.row_key)
            counts = manifest.counts.model_copy(update={"upserts": manifest.counts.rows})
            manifest = manifest.model_copy(update={"counts": counts})
        generation = Collection(self.output.folder, manifest)
        parts = carry(selections, generation, schema, partial(run, embeds=False))
        reload = self._base is None or bool(retyped)
        manifest = manifest.model_copy(update={"parts": parts})
        return manifest.succeeding(self.output.previous, self._cursor, reload=reload), retyped


def _stored_parts(collection: Collection) -> list[tuple[Part, PartFiles]]:
    return [(part, PartFiles.of(collection, part)) for part in collection.manifest.parts]
