"""Search on a million rows: beside FAISS with bm25s, as a service under load, and beyond a million.

A document is two random lines of en.txt. The queries are those of the English retrieval sets.
"""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, takewhile
from urllib.parse import urlencode

import bm25s
import faiss
import numpy as np
import Stemmer

import wordvec as api
from benchmarks.harness import arguments, get, print_table, service, timed, wordvec
from benchmarks.retrieval import GROUPS, write_jsonl
from wordvec.collection.sketch import EXACT_ROWS
from wordvec.evaluation.retrieval import read_retrieval_set
from wordvec.nearest.codes import Spread
from wordvec.nearest.contest import best_first
from wordvec.search.fusion import SMOOTHED_ROWS, Fusion, smoothed

FILE_ROWS, QUERIES_A_SET, CLIENTS, TOP, CANDIDATES = 50_000, 50, 8, 10, 100
FILES = EXACT_ROWS // FILE_ROWS
TEXT_ROWS = ("--keep", "text", "--keep", "shelf")


def write_documents(lines, folder, number, seed):
    pairs = np.random.default_rng(seed).integers(len(lines), size=(FILE_ROWS, 2))
    rows = (
        {"id": f"{number}-{n}", "text": f"{lines[a]} {lines[b]}", "shelf": n % 10}
        for n, (a, b) in enumerate(pairs)
    )
    write_jsonl(folder / f"{number:02d}.jsonl", rows)


class Peer:
    """FAISS's flat index and bm25s. It fuses only their best rows, and makes no snippets."""

    def __init__(self, vectors):
        self.model, rows = api.load(vectors), api.read_vectors(vectors).to_table()
        self.matrix = rows["embedding"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
        self.spread, self.flat = Spread.of(self.matrix), faiss.IndexFlatIP(self.model.dim)
        self.flat.add(self.matrix)
        stemmer = Stemmer.Stemmer("english")
        self.tokenize = partial(bm25s.tokenize, stemmer=stemmer, show_progress=False)
        self.bm25 = bm25s.BM25()
        self.bm25.index(self.tokenize(rows["text"].to_pylist()), show_progress=False)

    def search(self, text):
        query = self.model.encode([text])[0]
        nearest = self.flat.search(query[None], CANDIDATES)[1][0]
        bm25 = self.bm25.get_scores(self.tokenize(text, return_ids=False)[0])
        rows = np.union1d(nearest, best_first(bm25, CANDIDATES))
        deviation = (query @ self.spread.scatter @ query / len(bm25)) ** 0.5
        fusion = Fusion.of(
            (self.spread.mean @ query, deviation), bm25, self.model.table.cosine_weight
        )
        return self.best(rows, fusion.scores(self.matrix[rows] @ query, bm25[rows]))

    def best(self, rows, scores):
        best = best_first(scores, SMOOTHED_ROWS)
        scores = smoothed(scores[best], self.matrix[rows[best], :-1])
        return -np.sort(-scores)[:TOP]

    def exact(self, searcher, text):
        """The best scores when every row is scored in float32, with wordvec's BM25."""
        query = searcher._ranker.reader.read(text)
        bm25 = searcher._ranker._bm25.scores(query.terms, query.weights)
        cosines = self.matrix @ query.vector
        fusion = Fusion.of((cosines.mean(), cosines.std()), bm25, self.model.table.cosine_weight)
        return self.best(np.arange(len(bm25)), fusion.scores(cosines, bm25))


def milliseconds(seconds):
    return {"median, ms": 1000 * np.median(seconds), "99th, ms": 1000 * np.percentile(seconds, 99)}


def latencies(search, queries):
    search(queries[0])
    return milliseconds([timed(partial(search, query)) for query in queries])


def beside_the_peer(vectors, queries):
    searcher, peer = api.Searcher(vectors), Peer(vectors)
    table = {
        "FAISS and bm25s": latencies(peer.search, queries),
        "wordvec": latencies(searcher.search, queries),
        "wordvec, a tenth of the rows": latencies(
            partial(searcher.search, where={"shelf": 3}), queries
        ),
    }
    table["wordvec"]["ratio"] = (
        table["FAISS and bm25s"]["median, ms"] / table["wordvec"]["median, ms"]
    )
    differences = [
        np.abs(peer.exact(searcher, text) - [hit.score for hit in searcher.search(text)]).max()
        for text in queries
    ]
    table["wordvec"]["largest difference from exact scores"] = float(max(differences))
    return table


def under_load(vectors, next_generation, queries):
    """The next generation is made beforehand, so that only the service and its clients run."""
    stop, began = threading.Event(), time.perf_counter()
    with service(vectors) as url:
        ready = time.perf_counter() - began

        def client(number):
            seconds = []
            for query in takewhile(lambda _: not stop.is_set(), cycle(queries[number::CLIENTS])):
                seconds.append(timed(partial(get, f"{url}/search?{urlencode({'q': query})}")))
            return seconds

        def until_followed():
            before = get(f"{url}/health")["generation"]
            next_generation.replace(vectors / "manifest.json")
            while get(f"{url}/health")["generation"] == before:
                time.sleep(0.05)

        with ThreadPoolExecutor(CLIENTS) as threads:
            began, clients = time.perf_counter(), threads.map(client, range(CLIENTS))
            time.sleep(10)
            followed = timed(until_followed)
            time.sleep(10)
            stop.set()
            seconds = [one for some in clients for one in some]  # a failed request would raise
        rate = len(seconds) / (time.perf_counter() - began)
    facts = {"queries/s": rate, "ready, s": ready, "new generation, s": followed}
    return {f"the service, {CLIENTS} clients": milliseconds(seconds) | facts}


def beyond_a_million(vectors, queries):
    searcher, exact, table = api.Searcher(vectors), api.Searcher(vectors), {}
    exact._rows.sketches = ()
    for name, hybrid in (("hybrid", True), ("vectors alone", False)):
        ours, truth = (partial(one.search, hybrid=hybrid) for one in (searcher, exact))
        found = [{hit.id for hit in ours(q)} & {hit.id for hit in truth(q)} for q in queries]
        table[f"{name}, exact"] = latencies(truth, queries)
        recall = np.mean(list(map(len, found))) / TOP
        table[f"{name}, approximate"] = latencies(ours, queries) | {"recall@10": recall}
    return table


def main():
    args = arguments(__doc__).parse_args()
    work, text = args.work, args.corpora / "en.txt"
    sets = (read_retrieval_set(args.sets / "retrieval" / name) for name in GROUPS["English"])
    queries = [query for data in sets for query in data.queries[:QUERIES_A_SET]]
    wordvec("prepare", text, "--out", work / "corpus")
    wordvec("train", "cbow", work / "corpus", "--out", work / "cbow")
    wordvec("tune", work / "cbow", work / "corpus", "--out", work / "tuned")

    source, vectors, lines = work / "documents", work / "vectors", text.read_text().splitlines()
    for folder in (source, vectors):
        shutil.rmtree(folder, ignore_errors=True)
    embed = partial(wordvec, "embed", work / "tuned", source, "--out", vectors, *TEXT_ROWS)
    for number in range(FILES):
        write_documents(lines, source, number, seed=number)
    print(f"embed: {embed()['wall']:.0f} s")
    print_table(beside_the_peer(vectors, queries))

    first = (vectors / "manifest.json").read_bytes()
    write_documents(lines, source, 0, seed=1000)
    embed()
    second = (vectors / "manifest.json").replace(work / "manifest.json")
    (vectors / "manifest.json").write_bytes(first)
    print_table(under_load(vectors, second, queries))

    for number in range(FILES, 2 * FILES):
        write_documents(lines, source, number, seed=number)
    print(f"embed, a second million: {embed()['wall']:.0f} s")
    print_table(beyond_a_million(vectors, queries))


if __name__ == "__main__":
    main()
