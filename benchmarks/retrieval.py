"""Search quality: nDCG@10 through the commands, with default settings, beside BM25 and MiniLM.

Each model is trained and tuned on its collection's documents alone.
"""

import json
import shutil
import statistics
from functools import cache, partial

import numpy as np
import Stemmer

import wordvec as api
from benchmarks.harness import arguments, averaged, once, print_table, timed, wordvec
from wordvec.evaluation.retrieval import (
    RetrievalSet,
    bm25_scorer,
    cosine_scorer,
    per_query,
    read_retrieval_set,
)
from wordvec.storage.token_rules import TokenRules
from wordvec.text.characters import is_han
from wordvec.text.tokenizer import Tokenizer, fold

GROUPS = {
    "English": ["cranfield", "scifact", "npl", "cosqa"],
    "Chinese": ["zh-medical", "zh-csl", "zh-drcd"],
}
SETS = [*GROUPS["English"], *GROUPS["Chinese"], "large"]
CASES = ["cbow", "pairs", "teacher", "elmo", "minilm"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGE_PARTS, DISTRACTORS = ("scifact", "npl", "cranfield"), 100_000
ELMO_MINUTES = 1
PLAIN_TOKENIZER = Tokenizer(TokenRules(version=1))

stem = cache(Stemmer.Stemmer("english").stemWord)


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def large_set(args):
    """Three collections as one, among paragraphs of en.txt. It is written in the BEIR layout."""
    folder, whole = args.work / "large-set", RetrievalSet([], [], [])
    for name in LARGE_PARTS:
        data, first = read_retrieval_set(args.sets / "retrieval" / name), len(whole.documents)
        whole.gains.extend({r + first * (r >= 0): g for r, g in one.items()} for one in data.gains)
        whole.documents.extend(data.documents)
        whole.queries.extend(data.queries)
    whole.documents.extend((args.corpora / "en.txt").read_text().split("\n")[:DISTRACTORS])
    for name, texts in {"corpus": whole.documents, "queries": whole.queries}.items():
        rows = ({"_id": f"{name[0]}{n}", "text": text} for n, text in enumerate(texts))
        write_jsonl(folder / f"{name}.jsonl", rows)
    lines = (f"q{n}\tc{r}\t{g}\n" for n, one in enumerate(whole.gains) for r, g in one.items())
    (folder / "qrels").mkdir(exist_ok=True)
    (folder / "qrels" / "test.tsv").write_text("".join(lines))
    return folder


def training_pairs(folder, work):
    """The set's training queries, each with a document that answers it."""
    shutil.rmtree(copy := work / "training", ignore_errors=True)
    shutil.copytree(folder, copy, copy_function=shutil.copyfile)
    shutil.copyfile(folder / "qrels" / "train.tsv", copy / "qrels" / "test.tsv")
    data = read_retrieval_set(copy)
    judged = zip(data.queries, data.gains, strict=True)
    rows = ({"query": q, "text": data.documents[r]} for q, gains in judged for r in gains if r >= 0)
    return write_jsonl(work / "pairs.jsonl", rows)


def ndcg(scorer, data):
    return float(np.mean(per_query(scorer, data)[:, 0]))


def stemmed_terms(text):
    """Snowball stems; for Chinese, jieba's words and their characters."""
    words = list(filter(None, map(fold, PLAIN_TOKENIZER.split(text))))
    characters = (c for word in words if len(word) > 1 for c in word if is_han(c))
    return [*map(stem, words), *characters]


def stemmed_bm25(data):
    documents, queries = (list(map(stemmed_terms, t)) for t in (data.documents, data.queries))
    return {"BM25": ndcg(bm25_scorer(documents, queries), data)}


def minilm(data):
    from sentence_transformers import SentenceTransformer

    encode = partial(SentenceTransformer(MINILM).encode, normalize_embeddings=True)
    queries, documents = encode(data.queries), []
    seconds = timed(lambda: documents.append(encode(data.documents)))
    return {
        "vectors": ndcg(cosine_scorer(documents[0], queries), data),
        "documents/s": len(data.documents) / seconds,
    }


def ours(name, folder, data, case, seed, work):
    corpus, tuned = work / "corpus", work / "tuned"
    if not (source := work / "documents.jsonl").exists():
        write_jsonl(source, ({"text": text} for text in data.documents))
    wordvec("prepare", source, "--out", corpus)
    kind = "elmo" if case == "elmo" else "cbow"
    model, budget = work / f"{kind}-{seed}", ["--max-minutes", ELMO_MINUTES] * (kind == "elmo")
    wordvec("train", kind, corpus, "--out", model, "--seed", seed, *budget)
    flags = []
    if case == "pairs":
        flags = ["--pairs", training_pairs(folder, work)]
    elif case == "teacher":
        flags = ["--teacher", MULTILINGUAL if name in GROUPS["Chinese"] else MINILM]
    shutil.rmtree(tuned, ignore_errors=True)
    tuning = wordvec("tune", model, corpus, "--out", tuned, "--seed", seed, *flags)
    (results,) = wordvec("evaluate", tuned, "--retrieval", folder)["results"].values()
    loaded = api.load(tuned)
    seconds = timed(lambda: loaded.encode_documents(data.documents))
    one_query = (timed(partial(loaded.encode, [query])) for query in data.queries[:200])
    return {
        "vectors": results["model/ndcg_at_10"],
        "search": results["hybrid/ndcg_at_10"],
        "tune, s": tuning["wall"],
        "documents/s": len(data.documents) / seconds,
        "query, ms": 1000 * statistics.median(one_query),
    }


def measure(args, name, case):
    folder = large_set(args) if name == "large" else args.sets / "retrieval" / name
    if case == "pairs" and not (folder / "qrels" / "train.tsv").exists():
        return None
    data = read_retrieval_set(folder)
    row = once(args.work, f"{name}-bm25", partial(stemmed_bm25, data))
    if case == "minilm":
        return row | once(args.work, f"{name}-minilm", partial(minilm, data))
    return row | averaged(
        once(
            args.work,
            f"{name}-{case}-{seed}",
            partial(ours, name, folder, data, case, seed, args.work / name),
        )
        for seed in range(args.seeds)
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS, help="these sets")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for case in args.cases:
        table = {name: row for name in args.only if (row := measure(args, name, case))}
        for group, names in GROUPS.items():
            if set(names) <= set(table):
                table[f"{group} mean"] = averaged(table[name] for name in names)
        print(case)
        print_table(table)


if __name__ == "__main__":
    main()
