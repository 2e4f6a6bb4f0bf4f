import pytest

from tests.support import embed_here, write_jsonl


@pytest.fixture
def embed(cbow, tmp_path, monkeypatch):
    monkeypatch.setattr("wordvec.collection.reconcile._PARTITION_ROWS", 16)
    monkeypatch.setattr("wordvec.collection.scan._MOST_UNSETTLED", 8)
    monkeypatch.setattr("wordvec.reading.lines._BATCH_CHARACTERS", 1000)

    def run(rows, model=cbow, out="vectors", **settings):
        return embed_here(
            model, write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / out, **settings
        )

    return run
