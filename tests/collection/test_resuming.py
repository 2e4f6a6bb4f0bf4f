"""A run that fails, or whose input changes under it, loses no finished work and mixes nothing."""

import os

import pytest

from tests.collection.support import ids_of, rows_of
from tests.support import documents, embed_here, prepare_here, run_here, write_jsonl
from wordvec.errors import ChangedError, UserError
from wordvec.models.embedder import Embedder


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("wordvec.collection.build.PIECE_BYTES", 20_000)
    monkeypatch.setattr("wordvec.reading.inputs._PAUSES_BEFORE_RESTARTS", (0, 0))


@pytest.fixture
def embedded(monkeypatch):
    """The number of units in each batch that a model is given."""
    sizes, usual = [], Embedder.embed
    monkeypatch.setattr(
        Embedder,
        "embed",
        lambda self, units, *more: sizes.append(len(units.windows)) or usual(self, units, *more),
    )
    return sizes


def test_a_killed_job_keeps_its_finished_files(cbow, tmp_path, monkeypatch):
    monkeypatch.setattr("wordvec.collection.build.PIECE_BYTES", 20_000)
    source, batches = write_jsonl(tmp_path / "in.jsonl", documents(300)), []

    def dying(tasks, embeds):
        batches.append(len(tasks))
        run_here(tasks[:2] if len(batches) == 1 else tasks)
        if len(batches) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed_here(cbow, source, tmp_path / "out", dying)
    embed_here(cbow, source, tmp_path / "out", dying)
    assert batches[1] == batches[0] - 2
    assert [row["id"] for row in rows_of(tmp_path / "out")] == [r["id"] for r in documents(300)]


def test_after_a_duplicate_id_only_the_mended_file_is_read_again(cbow, tmp_path):
    rows, read = documents(120), []
    for number in range(3):
        write_jsonl(tmp_path / "in" / f"{number}.jsonl", rows[number::3])
    write_jsonl(tmp_path / "in" / "2.jsonl", [*rows[2::3], rows[0]])
    with pytest.raises(UserError, match="duplicate ids"):
        embed_here(cbow, tmp_path / "in", tmp_path / "out")

    def run(tasks, embeds):
        read.extend(piece.source.name for task in tasks for piece in task.pieces)
        run_here(tasks)

    write_jsonl(tmp_path / "in" / "2.jsonl", rows[2::3])
    assert len(ids_of(embed_here(cbow, tmp_path / "in", tmp_path / "out", run))) == 120
    assert read == ["2.jsonl"]
    assert not list((tmp_path / "out").glob("work-*"))


@pytest.mark.parametrize("earlier", [0, 50])
@pytest.mark.parametrize("unit", ["document", "sentence"])
def test_mending_one_row_of_a_large_file_embeds_that_row_alone(
    cbow, tmp_path, embedded, earlier, unit
):
    rows, source, out = documents(300), tmp_path / "in.jsonl", tmp_path / "out"
    if earlier:
        embed_here(cbow, write_jsonl(source, rows[:earlier]), out, unit=unit)
    for twin in (7, 8):  # the first attempt at mending fails too
        write_jsonl(source, [rows[twin] | {"text": "A ship."}, *rows])
        with pytest.raises(UserError, match="duplicate ids"):
            embed_here(cbow, source, out, unit=unit)
    embedded.clear()
    write_jsonl(source, [{"id": "new", "text": "A ship."}, *rows[1:]])
    counts = embed_here(cbow, source, out, unit=unit).manifest.counts
    assert sum(embedded) == 1
    assert (counts.documents, counts.unchanged) == (300, max(0, earlier - 1))
    assert rows_of(out) == rows_of(embed_here(cbow, source, tmp_path / "fresh", unit=unit).folder)


def test_a_version_column_that_settles_duplicates_embeds_nothing_again(cbow, tmp_path, embedded):
    rows = [{"id": "a", "text": "soup", "v": 2}, {"id": "a", "text": "ship", "v": 1}]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    with pytest.raises(UserError, match="duplicate ids"):
        embed_here(cbow, source, tmp_path / "out", keep="text")
    embedded.clear()
    embed_here(cbow, source, tmp_path / "out", keep="text", version_column="v")
    assert ([row["text"] for row in rows_of(tmp_path / "out")], embedded) == (["soup"], [])


def test_a_finished_piece_whose_vectors_are_gone_is_done_again(cbow, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", documents(300))

    def dying(tasks, embeds):
        run_here(tasks)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embed_here(cbow, source, tmp_path / "out", dying)
    next((tmp_path / "out").glob("work-*/part-*")).unlink()
    assert len(ids_of(embed_here(cbow, source, tmp_path / "out"))) == 300


def replacing_after_one_task(source, rows, times=1):
    """A runner under which somebody saves a new export."""
    left = [times]

    def run(tasks, **_):
        run_here(tasks[:1])
        if left[0]:
            left[0] -= 1
            os.replace(write_jsonl(source.with_name(".next"), rows), source)
        run_here(tasks[1:])

    return run


def test_a_file_that_is_replaced_while_it_is_embedded_is_read_in_one_version(cbow, tmp_path):
    rows, source, out = documents(300), tmp_path / "in.jsonl", tmp_path / "out"
    embed_here(cbow, write_jsonl(source, rows), out)
    write_jsonl(source, [*rows, {"id": "old", "text": "soup"}])
    newer = [*rows[20:], *rows[:20], {"id": "new", "text": "ship"}]
    collection = embed_here(cbow, source, out, replacing_after_one_task(source, newer))
    assert (collection.manifest.counts.upserts, collection.manifest.counts.deletes) == (1, 0)
    assert ids_of(collection) == sorted(row["id"] for row in newer)


def test_a_file_that_never_rests_is_named_and_nothing_is_committed(cbow, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", rows := documents(300))
    with pytest.raises(ChangedError, match=r"in\.jsonl changed while it was read"):
        embed_here(cbow, source, tmp_path / "out", replacing_after_one_task(source, rows, 99))
    assert not (tmp_path / "out" / "manifest.json").exists()


def test_prepare_reads_a_replaced_file_in_one_version_too(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", documents(300))
    run = replacing_after_one_task(source, documents(200, seed=1))
    mixed = prepare_here(source, tmp_path / "a", 10_000, run)
    assert mixed.fingerprint == prepare_here(source, tmp_path / "b", 10_000).fingerprint


def test_going_back_to_the_model_before_embeds_only_what_changed_since(
    cbow, tuned, tmp_path, embedded
):
    rows, out = documents(21), tmp_path / "out"
    embed_here(cbow, source := write_jsonl(tmp_path / "in.jsonl", rows[:20]), out)
    embed_here(tuned, write_jsonl(source, rows[1:]), out)
    embedded.clear()
    assert embed_here(cbow, source, out).manifest.counts.rows == 20
    assert len(embedded) == 1
