"""`wordvec run site` and `serve` on real manuals: how often a right page is among the top five.

The peer is stemmed BM25 on the same chunks, each with its page's title before it.
"""

import argparse
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import yaml

import wordvec as api
from benchmarks.harness import averaged, get, print_table, service, wordvec
from benchmarks.retrieval import stemmed_terms
from wordvec.evaluation.retrieval import bm25_scorer

QUESTIONS = yaml.safe_load(Path(__file__).with_name("site_questions.yaml").read_text())
TOP = 5


def share_answered(all_pages, answers):
    """From each question's pages, the best first."""
    found = zip(all_pages, answers, strict=True)
    return np.mean(
        [any(Path(p).stem in right.split() for p in pages[:TOP]) for pages, right in found]
    )


def served_pages(vectors, questions):
    with service(vectors) as url:
        replies = [get(f"{url}/search?{urlencode({'q': q, 'top': TOP})}") for q in questions]
    return [[hit["id"] for hit in reply["hits"]] for reply in replies]


def measure(site, work, questions):
    run = wordvec("run", "site", f"input={site}", f"workdir={work}")
    vectors, asked, answers = work / "vectors", list(questions), list(questions.values())
    rows = api.read_vectors(vectors).to_table(["id", "title", "text"]).to_pylist()
    ids = np.array([row["id"] for row in rows], object)
    chunks = [stemmed_terms(f"{row['title']}\n\n{row['text']}") for row in rows]
    bm25 = bm25_scorer(chunks, list(map(stemmed_terms, asked)))(slice(None))
    bm25_pages = [list(dict.fromkeys(ids[np.argsort(-scores)])) for scores in bm25]
    return {
        "pages": len(set(ids)),
        "chunks": len(rows),
        "run, s": run["wall"],
        "BM25": share_answered(bm25_pages, answers),
        "wordvec": share_answered(served_pages(vectors, asked), answers),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, help=f"a folder with {', '.join(QUESTIONS)}")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    table = {name: measure(args.sites / name, args.work / name, q) for name, q in QUESTIONS.items()}
    print_table(table | {"mean": averaged(table.values())})


if __name__ == "__main__":
    main()
