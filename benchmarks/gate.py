"""Whether the gate's label-free measure ranks models as a judged set's real queries do.

The models are those that nights bring: tuned on a part of the documents, tuned again on the same
with another seed, smaller, and not tuned. None has read the questions.
"""

from itertools import combinations

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import arguments, averaged, once, print_table
from benchmarks.nights import run_here, write
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.subset import document_hashes
from wordvec.evaluation.exam import Exam
from wordvec.evaluation.retrieval import read_retrieval_set
from wordvec.models.opening import open_embedder
from wordvec.storage.model_folder import ModelFolder
from wordvec.workflow.candidate import unread_by

SETS = ("cranfield", "scifact", "npl", "cosqa", "cmrc2018", "zh-medical")
MODELS = {
    "all": (1, {}),
    "another seed": (1, {"tune": {"seed": 7}}),
    "80%": (0.8, {}),
    "50%": (0.5, {}),
    "20%": (0.2, {}),
    "128 numbers": (1, {"tune": {"dim": 128}}),
    "not tuned": (1, {"tune": None}),
}
REAL_DIFFERENCE = 0.02


def measure(source, work):
    data, models = read_retrieval_set(source), {}
    order = np.random.default_rng(0).permutation(len(data.documents))
    for name, (share, settings) in MODELS.items():
        rows = np.sort(order[: round(share * len(order))])
        write(work / name / "in.jsonl", {str(row): data.documents[row] for row in rows})
        run_here(work / name, work / name / "in.jsonl", **{"nightly": {}} | settings)
        models[name] = ModelFolder.open(work / name / "candidate")
    subset = Corpus.open(work / "all" / "corpus-clean")
    asked = np.all([unread_by(model, subset) for model in models.values()], axis=0)
    exams = Exam(data), Exam.label_free(subset, document_hashes(subset), asked)
    embedders = {name: open_embedder(model) for name, model in models.items()}
    return {name: [exam.scores(one).mean() for exam in exams] for name, one in embedders.items()}


def agreement(figures):
    real, label_free = np.array(list(figures.values())).T
    pairs = [
        (a, b)
        for a, b in combinations(range(len(real)), 2)
        if abs(real[a] / real[b] - 1) > REAL_DIFFERENCE
    ]
    alike = [(real[a] > real[b]) == (label_free[a] > label_free[b]) for a, b in pairs]
    rho = spearmanr(real, label_free).statistic
    return {"Spearman": rho, "pairs": len(pairs), "ordered alike": np.mean(alike)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=SETS)
    args = parser.parse_args()
    work, table = args.work.absolute() / "gate", {}
    for name in args.only:
        figures = once(work, name, lambda n=name: measure(args.sets / "retrieval" / n, work / n))
        print_table({m: {name: real, "label-free": free} for m, (real, free) in figures.items()})
        table[name] = agreement(figures)
    print_table(table | {"mean": averaged(table.values())})


if __name__ == "__main__":
    main()
