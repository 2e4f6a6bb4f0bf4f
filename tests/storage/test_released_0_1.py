"""What release 0.1.0 stored after two nights on `documents(40)` and `documents(44)[1:]`."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import wordvec
from tests.support import documents, embed_here, prepare_here, train_here, write_jsonl
from wordvec.cbow.settings import CbowSettings
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.subset import document_hashes
from wordvec.corpus.vocabulary import count_vocabulary
from wordvec.evaluation.report import Report
from wordvec.storage.output import writing
from wordvec.workflow.ledger import Ledger, LedgerManifest


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(Path(__file__).parent / "released" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def expected(stored):
    return json.loads((stored / "expected.json").read_text())


@pytest.mark.parametrize("name", ["cbow", "elmo", "vectors"])
def test_a_model_gives_the_vectors_that_it_gave_then(stored, name):
    found = wordvec.load(stored / name).encode(expected(stored)["texts"])
    np.testing.assert_allclose(found, expected(stored)["vectors"][name], atol=1e-5)


def test_a_collection_is_updated_without_embedding_it_again(stored, cli):
    source, vectors = write_jsonl(stored / "in.jsonl", documents(45)[1:]), stored / "vectors"
    model = wordvec.load(vectors).model
    counts = embed_here(model, source, vectors, unit="sentence", keep="topic").manifest.counts
    assert (counts.embedded, counts.unchanged, counts.rows) == (1, 43, 88)
    changes = wordvec.read_changes(vectors, expected(stored)["first_cursor"])
    assert (changes.reload, changes.upserts.count_rows(), len(changes.deletes)) == (False, 10, 2)
    assert cli("search", vectors, "ship", "--hybrid", "--json").json["results"][0]["topic"] == "sea"


def test_a_corpus_holds_its_text_and_a_model_goes_on_training(stored):
    corpus, parent = Corpus.open(stored / "corpus"), wordvec.load(stored / "cbow")
    fresh = prepare_here(write_jsonl(stored / "in.jsonl", documents(44)[1:]), stored / "fresh")
    assert count_vocabulary(corpus, "type").table == count_vocabulary(fresh, "type").table
    child = train_here(corpus, stored / "child", CbowSettings(epochs=1), parent.model)
    assert set(wordvec.load(child.folder).words) >= set(parent.words)


def test_the_ledger_and_the_evaluation_are_read(stored):
    with writing(stored / "ledger", LedgerManifest) as output:
        ledger = Ledger.read(output, document_hashes(Corpus.open(stored / "corpus")), None)
    assert len(ledger.accepted) == 43
    assert Report.read(stored / "cbow-evaluation").metrics == {"corpus/corpus/known_words": 1}
