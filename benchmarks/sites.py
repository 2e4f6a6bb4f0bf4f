"""`wordvec run site` on real manuals: how often a right page is among the top five.

The peer is stemmed BM25 on the same chunks, each with its page's title before it.
"""

import argparse
from pathlib import Path

import numpy as np
import yaml

import wordvec as api
from benchmarks.harness import averaged, print_table, wordvec
from benchmarks.retrieval import stemmed_terms
from wordvec.collection.collection import Collection
from wordvec.evaluation.retrieval import bm25_scorer
from wordvec.search.ranking import Ranker
from wordvec.search.rows import StoredRows

QUESTIONS = yaml.safe_load(Path(__file__).with_name("site_questions.yaml").read_text())
TOP = 5


def share_answered(all_scores, ids, answers):
    """A page counts once, at the place of its best chunk."""
    answered = 0
    for scores, right in zip(all_scores, answers, strict=True):
        pages = list(dict.fromkeys(ids[np.argsort(-scores)]))[:TOP]
        answered += any(Path(page).stem in right.split() for page in pages)
    return answered / len(answers)


def measure(site, work, questions):
    run = wordvec("run", "site", f"input={site}", f"workdir={work}")
    vectors, asked, answers = work / "vectors", list(questions), list(questions.values())
    rows = api.read_vectors(vectors).to_table(["id", "title", "text"]).to_pylist()
    ids = np.array([row["id"] for row in rows], object)
    ranker = Ranker(StoredRows(Collection.open(vectors)), api.load(vectors), asked)
    ours = [ranker.scores(number, hybrid=True) for number in range(len(asked))]
    chunks = [stemmed_terms(f"{row['title']}\n\n{row['text']}") for row in rows]
    bm25 = bm25_scorer(chunks, list(map(stemmed_terms, asked)))(slice(None))
    return {
        "pages": len(set(ids)),
        "chunks": len(rows),
        "run, s": run["wall"],
        "BM25": share_answered(bm25, ids, answers),
        "wordvec": share_answered(ours, ids, answers),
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
