"""Search quality with default settings, trained and tuned on each collection's documents alone.

Defaults were chosen on the queries at even positions; this reports nDCG@10 on the others.
"""

import json
import shutil

import numpy as np
import Stemmer

import wordvec as api
from benchmarks.harness import arguments, averaged, once, print_table, wordvec
from wordvec.evaluation.retrieval import (
    RetrievalSet,
    bm25_scorer,
    cosine_scorer,
    per_query,
    read_retrieval_set,
    words_of,
)
from wordvec.search.fusion import fuse
from wordvec.text.tokenizer import Tokenizer

DISTRACTORS = {"en.txt": 90_000, "zh.txt": 10_000}
CASES = ["cranfield-cbow", "cmrc2018-cbow", "cranfield-elmo", "cmrc2018-elmo", "mixed-cbow"]


def reported_half(data):
    return data._replace(queries=data.queries[1::2], gains=data.gains[1::2])


def mixed(sets, corpora):
    documents, firsts = [], {}
    for name, data in sets.items():
        firsts[name] = len(documents)
        documents += data.documents
    for name, count in DISTRACTORS.items():
        documents += (corpora / name).read_text().split("\n")[:count]
    return {
        name: RetrievalSet(
            documents,
            data.queries,
            [{r + firsts[name] * (r >= 0): g for r, g in one.items()} for one in data.gains],
        )
        for name, data in sets.items()
    }


def scores(data, tuned, untuned):
    words = [words_of(texts, Tokenizer()) for texts in (data.documents, data.queries)]
    stems = [list(map(Stemmer.Stemmer("english").stemWords, texts)) for texts in words]
    bm25 = bm25_scorer(*words)
    vectors, plain = (
        cosine_scorer(model.encode(data.documents), model.encode(data.queries))
        for model in (tuned, untuned)
    )
    scorers = {
        "BM25": bm25,
        "stemmed BM25": bm25_scorer(*stems),
        "untuned": plain,
        "tuned": vectors,
        "hybrid": lambda some: fuse(vectors(some), bm25(some)),
    }
    return {name: float(np.mean(per_query(scorer, data)[:, 0])) for name, scorer in scorers.items()}


def measure(work, tests, kind, seed):
    shutil.rmtree(runs := work / "runs" / kind, ignore_errors=True)
    source, workflow = work / "documents.jsonl", work / "tuned.yaml"
    texts = next(iter(tests.values())).documents
    source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    workflow.write_text(f"{kind}: {{seed: {seed}}}\ntune: {{seed: {seed}}}")
    wordvec("run", workflow, f"input={source}", f"workdir={work / 'runs'}")
    models = api.load(f"{runs}-tuned"), api.load(runs)
    return {name: scores(data, *models) for name, data in tests.items()}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sets = {
        name: reported_half(read_retrieval_set(args.sets / "retrieval" / name))
        for name in ("cranfield", "cmrc2018")
    }
    table = {}
    for case in args.cases:
        name, kind = case.split("-")
        tests = mixed(sets, args.corpora) if name == "mixed" else {name: sets[name]}
        runs = [
            once(
                args.work,
                f"{case}-{seed}",
                lambda t=tests, k=kind, s=seed: measure(args.work, t, k, s),
            )
            for seed in range(args.seeds)
        ]
        table |= {f"{case}: {test}": averaged(run[test] for run in runs) for test in tests}
    print_table(table)


if __name__ == "__main__":
    main()
