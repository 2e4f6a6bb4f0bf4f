import pytest

from tests.serving.support import service
from tests.support import documents, embed_here, write_jsonl

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
ROWS = [
    *(row | {"title": f"Page {row['id']}", "url": None, "size": 1.5} for row in documents(200)),
    {
        "id": "a b/<b>.html",
        "title": MARKUP,
        "topic": "<i>a=b</i>",
        "text": f"😀😀 Endeavour {MARKUP}",
        "url": "javascript:document.title=1",
        "size": float("inf"),
    },
]


@pytest.fixture(scope="package")
def vectors(tuned, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    source, keep = write_jsonl(folder / "in.jsonl", ROWS), ("text", "title", "topic", "url", "size")
    return embed_here(tuned, source, folder / "vectors", keep=keep, unit="chunk").folder


@pytest.fixture(scope="package")
def client(vectors):
    with service(vectors, "--link-prefix", "/manual") as client:
        yield client


@pytest.fixture(scope="package")
def guarded(vectors):
    with service(vectors, WORDVEC_TOKEN="a-secret") as client:
        yield client
