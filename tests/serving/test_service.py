import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import openai
import pytest

import wordvec
from tests.servers import wait_for
from tests.serving.support import Client, service
from tests.support import documents, embed_here, write_jsonl
from wordvec.storage.paths import locate


def test_search_answers_as_the_searcher_does(client, vectors):
    reply = client.search(q="a harbuor", top=3, where=["topic=sea", "topic=food"]).json()
    hits = wordvec.Searcher(vectors).search("a harbuor", 3, where={"topic": ["sea", "food"]})
    assert reply["searched"] == "a harbour"
    assert [(h["id"], h["score"], h["snippet"], h["columns"]) for h in reply["hits"]] == [
        (hit.id, hit.score, hit.snippet, hit.columns) for hit in hits
    ]
    like = client.search(like="0001").json()["hits"]
    assert {hit["columns"]["topic"] for hit in like} == {"food"}


def test_a_link_is_never_a_script(client):
    best = client.search(q="endeavour").json()["hits"][0]
    assert best["link"] == "/manual/a%20b/%3Cb%3E.html"


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}])
def test_the_openai_client_gets_the_models_vectors(client, vectors, options):
    api, texts = openai.OpenAI(base_url=f"{client.url}/v1", api_key="none"), ["a ship", "北京", ""]
    model, create = wordvec.load(vectors), api.embeddings.create
    reply = create(model="any", input=texts, **options)
    np.testing.assert_array_equal([item.embedding for item in reply.data], model.encode(texts))
    assert (reply.model, reply.usage.total_tokens) == (model.model.manifest.id, 3)
    (one,) = create(model=reply.model, input="a ship", extra_body={"input_type": "document"}).data
    np.testing.assert_array_equal(one.embedding, model.encode_documents(["a ship"])[0])
    with pytest.raises(openai.NotFoundError, match="is not served"):
        create(model="0" * 16, input="a ship")


@pytest.mark.parametrize(
    ("asked", "status", "message"),
    [
        ({}, 422, "either q or like"),
        ({"q": "a" * 2001}, 422, "q: String should have at most 2000"),
        ({"q": "ship", "top": 10**9}, 422, "top: "),
        ({"q": "ship", "where": "topik=sea"}, 422, "Did you mean 'topic'?"),
        ({"like": "nobody"}, 404, "no document"),
    ],
)
def test_a_bad_search_is_refused_with_its_cause(client, asked, status, message):
    reply = client.search(**asked)
    assert reply.status_code == status
    assert message in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"input": "a" * 3_000_000}, 413),
        ({"input": ["a"] * 3000}, 422),
        ({"input": [[1, 2]]}, 422),
        ({"input": "a", "dimensions": 3}, 422),
    ],
    ids=["large", "many", "token numbers", "dimensions"],
)
def test_a_bad_request_for_embeddings_is_refused_briefly(client, body, status):
    reply = client.post("/v1/embeddings", json=body)
    assert reply.status_code == status
    assert len(reply.text) < 300


def test_a_body_of_unstated_length_is_limited_too(client):
    chunks = (b" " * 100_000 for _ in range(22))
    headers = {"Content-Type": "application/json"}
    assert client.post("/v1/embeddings", data=chunks, headers=headers).status_code == 413


def test_only_its_own_host_names_are_answered(client):
    hosts = ("localhost:8000", "[::1]", "elsewhere.example")
    assert [client.get("/about", headers={"Host": h}).status_code for h in hosts] == [200, 200, 400]


def test_with_a_token_only_the_empty_page_and_health_are_open(guarded):
    def statuses(token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        replies = [guarded.get(path, headers=headers) for path in ("/search?q=ship", "/about")]
        replies.append(guarded.post("/v1/embeddings", json={"input": "a"}, headers=headers))
        return {reply.status_code for reply in replies}

    assert [statuses(token) for token in ("", "é", "a-secret")] == [{401}, {401}, {200}]
    assert guarded.get("/").ok
    assert guarded.get("/health").json()["status"] == "ok"


def test_another_address_needs_a_token_and_a_busy_port_is_named(cli, vectors, monkeypatch):
    monkeypatch.setenv("WORDVEC_TOKEN", "")
    printed = cli("serve", vectors, "--host", "0.0.0.0")
    assert (printed.code, "WORDVEC_TOKEN" in printed.err) == (2, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        printed = cli("serve", vectors, "--port", taken.getsockname()[1])
    assert (printed.code, "another --host or --port" in printed.err) == (2, True)


@pytest.mark.parametrize("storage", ["local", "s3"])
def test_it_follows_generations_and_models_with_no_failed_request(
    request, tuned, cbow, tmp_path, storage
):
    folder = tmp_path / "vectors"
    if storage == "s3":
        request.getfixturevalue("s3_environment")
        folder = locate(f"s3://bucket/{uuid4().hex}")
    generations, expected, stop = (
        [(tuned, 40), (tuned, 50), (cbow, 50), (tuned, 60)],
        {},
        threading.Event(),
    )

    def publish(model, count):
        made = embed_here(model, write_jsonl(tmp_path / "in.jsonl", documents(count)), folder)
        scores = [hit.score for hit in wordvec.Searcher(folder).search("ship", 100)]
        expected[made.manifest.generation] = scores

    def keep_asking(url):
        with Client(url) as client:
            return [client.search(q="ship", top=100).json() for _ in iter(stop.is_set, True)]

    publish(*generations[0])
    with service(folder) as client, ThreadPoolExecutor() as threads:
        askers = [threads.submit(keep_asking, client.url) for _ in range(2)]
        try:
            for generation in generations[1:]:
                publish(*generation)
                wait_for(lambda: client.get("/health").json()["generation"] == len(expected), 10)
        finally:
            stop.set()
        replies = [reply for asker in askers for reply in asker.result()]
        assert len({reply["generation"] for reply in replies}) >= 3
        for reply in replies:
            assert [hit["score"] for hit in reply["hits"]] == expected[reply["generation"]]

        (folder / "manifest.json").write_text("{")
        wait_for(lambda: not client.get("/health").json()["current"], 10)
        assert client.search(q="ship").json()["generation"] == 4
