import numpy as np
import pytest

from tests.support import documents, prepare_here, run_here, write_jsonl
from wordvec.corpus.corpus import CorpusManifest
from wordvec.corpus.sample import window_texts
from wordvec.corpus.shard import read_group
from wordvec.corpus.subset import build_subset, document_hashes
from wordvec.corpus.vocabulary import count_vocabulary
from wordvec.corpus.windows import WINDOW_TOKENS
from wordvec.errors import UserError
from wordvec.storage.output import writing
from wordvec.storage.tables import read_table
from wordvec.training.workspace import Workspace


def texts_of(corpus, part="all"):
    return sorted(" ".join(w.tokens) for w in window_texts(corpus, part, None, 10**6))


def test_one_huge_line_keeps_every_token_in_bounded_windows(tmp_path):
    (tmp_path / "line.txt").write_text(" ".join(f"w{n % 997}" for n in range(200_000)))
    corpus = prepare_here(tmp_path / "line.txt", tmp_path / "corpus", piece_bytes=100_000)
    assert count_vocabulary(corpus, "word").counts.sum() == corpus.tokens() == 200_000
    assert max(len(text.split()) for text in texts_of(corpus)) <= WINDOW_TOKENS
    assert corpus.tokens("held_out") < 10_000


def test_text_stays_held_out_however_it_is_split(source, corpus, tmp_path):
    split = prepare_here(source, tmp_path, piece_bytes=50_000)
    assert len(split.shards) > 3
    assert texts_of(split, "held_out") == texts_of(corpus, "held_out") != []


def test_a_type_that_several_shards_hold_is_resolved_once(source, tmp_path):
    corpus = prepare_here(source, tmp_path / "corpus", piece_bytes=50_000)
    words = count_vocabulary(corpus, "type")
    workspace = Workspace(corpus, tmp_path, "0" * 16)
    workspace.write_vocabulary(words, "type", run_here)
    lookup = workspace.lookup()
    types, positions, ids = lookup.resolve(np.arange(lookup.first_rows[-1]))
    stored = (read_table(corpus.folder / shard.types_path)["type"] for shard in corpus.shards)
    assert [types[i] for i in ids] == [type_ for part in stored for type_ in part.to_pylist()]
    assert sorted(types) == sorted(words.words)
    assert [words.words[position] for position in positions] == types


def test_only_changed_files_are_tokenized_again(tmp_path):
    for seed in range(3):
        write_jsonl(tmp_path / "in" / f"{seed}.jsonl", documents(50, seed))
    prepare_here(tmp_path / "in", tmp_path / "corpus", piece_bytes=8000)
    write_jsonl(tmp_path / "in" / "1.jsonl", documents(40, 7))
    (tmp_path / "in" / "2.jsonl").unlink()
    read = []

    def run(tasks):
        read.extend(piece.source.name for task in tasks for piece in task.pieces)
        run_here(tasks)

    corpus = prepare_here(tmp_path / "in", tmp_path / "corpus", piece_bytes=8000, run=run)
    assert (set(read), corpus.documents) == ({"1.jsonl"}, 90)
    assert len(list((tmp_path / "corpus" / "shards").glob("windows-*"))) == len(corpus.shards)


def test_a_reject_has_its_true_line_in_a_split_file(tmp_path):
    rows = documents(300)
    rows[250]["text"] = ""
    corpus = prepare_here(write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "out", 5000)
    assert read_table(corpus.folder / corpus.manifest.rejected)["line"].to_pylist() == [251]


def test_too_many_rejects_fail_the_job(tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", documents(60) + [{"text": ""}] * 40)
    with pytest.raises(UserError, match=r"40 of 100 rows.*line 61.*--max-rejected"):
        prepare_here(path, tmp_path / "out")
    assert prepare_here(path, tmp_path / "out", max_rejected=0.5).documents == 60


def test_a_damaged_shard_is_named(source, tmp_path):
    corpus = prepare_here(source, tmp_path)
    path = tmp_path / corpus.shards[0].windows_path
    data = bytearray(path.read_bytes())
    data[5000] ^= 1
    path.write_bytes(data)
    with pytest.raises(UserError, match=f"{path.name} is missing or damaged"):
        read_group(tmp_path, corpus.shards[0], 0, sentences=False)


def test_a_subset_holds_exactly_its_documents_text_and_counts(corpus, tmp_path):
    wanted = document_hashes(corpus)[::3].copy()
    with writing(tmp_path, CorpusManifest) as output:
        subset = build_subset(output, corpus, wanted, run_here)
    expected = window_texts(corpus, "all", wanted, 10**6)
    assert texts_of(subset) == sorted(" ".join(window.tokens) for window in expected)
    assert count_vocabulary(subset, "type").counts.sum() == sum(len(w.tokens) for w in expected)
    assert np.isin(document_hashes(subset), wanted).all()


def test_words_counted_in_parts_are_those_counted_at_once(source, tmp_path):
    corpus = prepare_here(source, tmp_path / "corpus", piece_bytes=6000)
    workspace, tasks = Workspace(corpus, tmp_path, "0" * 16), []
    words = workspace.count("type", "all", lambda some: run_here(some) or tasks.extend(some))
    assert len(tasks) > 1
    assert words.table == count_vocabulary(corpus, "type").table
    workspace.write_vocabulary(words, "type", run_here)
    last = len(corpus.shards) - 1
    types = read_table(corpus.folder / corpus.shards[last].types_path)["type"].to_pylist()
    positions = workspace.lookup().positions_in_shard(last, np.arange(len(types)))
    assert [words.words[position] for position in positions] == types
