"""The recipes of docs/indexes.md, as they stand there, with the real clients."""

import re

import numpy as np
import pytest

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
    connection.execute("SET enable_seqscan = off; DROP TABLE IF EXISTS chunks_state")
    return recipe("PostgresIndex")(connection)


def with_opensearch(request, tmp_path):
    from opensearchpy import OpenSearch

    class WithoutKnnPlugin(recipe("OpenSearchIndex")):
        def layout(self, dim):
            mappings = super().layout(dim)["mappings"]
            del mappings["properties"]["embedding"]
            return {"mappings": mappings}

        def rows(self, index, query, count):
            if "knn" not in query:
                return super().rows(index, query, count)
            vector = query["knn"]["embedding"]["vector"]
            assert vector.any()
            hits = self.client.search(index=index, body={"size": 1000})["hits"]["hits"]
            rows = (hit["_source"] for hit in hits)
            return [(row["id"], row["part"], np.dot(row["embedding"], vector)) for row in rows]

    return WithoutKnnPlugin(OpenSearch(request.getfixturevalue("opensearch"), timeout=60))


@pytest.mark.parametrize("connect", [with_faiss, with_lancedb, with_postgres, with_opensearch])
def test_an_index_follows_upserts_deletes_and_a_new_model(
    request, tmp_path, cbow, elmo, tuned, connect
):
    index, quoted = connect(request, tmp_path), "o'clock\"); --"
    first = [*documents(20), {"id": quoted, "text": "a drum"}]
    second = [*documents(19), {"id": "0019", "text": "salt"}, {"id": "new", "text": "the tide"}]
    for rows, model in ((first, cbow), (second, cbow), (second, cbow), (second, elmo)):
        embed_here(model, write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "vectors")
        index.sync(tmp_path / "vectors")
        assert sorted(index.search("ship", 100)) == sorted(row["id"] for row in rows)
        for row in rows[-2:]:
            assert index.search(row["text"], 1) == [row["id"]]
    if connect in (with_postgres, with_opensearch):
        check_hybrid_search_of_chunks(index, tuned, tmp_path)


def check_hybrid_search_of_chunks(index, model, folder):
    """More rows than HNSW returns by default, and a document that loses its last chunk."""
    start = "The ship and the tide are with a storm. " * 3
    for ending, is_first in (("Zorblax 磁盘空间 is here.", True), ("", False)):
        rows = [*documents(80), {"id": "long", "text": start + ending}]
        source = write_jsonl(folder / "chunks.jsonl", rows)
        embed_here(model, source, folder / "vectors", unit="sentence", allow_mass_delete=True)
        index.sync(folder / "vectors")
        assert sorted(index.search("ship", 100)) == sorted(row["id"] for row in rows)
        for query in ("violin drum zorblax", "北京的磁盘"):
            assert (index.search(query, 1) == ["long"]) == is_first
    assert index.search("?", 10) == []
