"""The recipes of docs/indexes.md, as they stand there, with the real clients."""

import re

import numpy as np
import pytest

import wordvec
from tests.support import ROOT, documents, embed_here, write_jsonl


def recipe(name):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/indexes.md").read_text(), re.DOTALL)
    exec(next(block for block in blocks if f"class {name}" in block), names := {})
    return names[name]


def with_faiss(request, tmp_path):
    return recipe("FaissIndex")()


def with_lancedb(request, tmp_path):
    import lancedb

    return recipe("LanceIndex")(lancedb.connect(tmp_path / "lance"))


def with_postgres(request, tmp_path):
    import psycopg

    connection = psycopg.connect(request.getfixturevalue("postgres"), autocommit=True)
    request.addfinalizer(connection.close)
    return recipe("PostgresIndex")(connection)


def with_opensearch(request, tmp_path):
    from opensearchpy import OpenSearch

    class WithoutKnnPlugin(recipe("OpenSearchIndex")):
        def layout(self, dim):
            return {}

        def search(self, query, top):
            hits = self.client.search(index="documents", body={"size": 1000})["hits"]["hits"]
            vector = wordvec.load(self.live()[1]["model"]).encode([query])[0]
            hits.sort(key=lambda hit: -np.dot(hit["_source"]["embedding"], vector))
            return [hit["_id"] for hit in hits[:top]]

    return WithoutKnnPlugin(OpenSearch(request.getfixturevalue("opensearch"), timeout=60))


@pytest.mark.parametrize("connect", [with_faiss, with_lancedb, with_postgres, with_opensearch])
def test_an_index_follows_upserts_deletes_and_a_new_model(request, tmp_path, cbow, elmo, connect):
    index, quoted = connect(request, tmp_path), "o'clock\"); --"
    first = [*documents(20), {"id": quoted, "text": "a drum"}]
    second = [*documents(19), {"id": "0019", "text": "salt"}, {"id": "new", "text": "the tide"}]
    for rows, model in ((first, cbow), (second, cbow), (second, cbow), (second, elmo)):
        embed_here(model, write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "vectors")
        index.sync(tmp_path / "vectors")
        assert sorted(index.search("ship", 100)) == sorted(row["id"] for row in rows)
        for row in rows[-2:]:
            assert index.search(row["text"], 1) == [row["id"]]
