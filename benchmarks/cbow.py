"""Word vectors against gensim: the same tokens, settings and threads, and one judge for both.

Quality is the mean over seeds. Speed is the mean for wordvec, and the fastest run for gensim.
"""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import THREADS, Row, arguments, averaged, once, print_table, timed, wordvec
from wordvec.evaluation.analogy import analogy_accuracy, read_analogies
from wordvec.evaluation.files import read_scored_pairs
from wordvec.evaluation.similarity import similarity_correlation
from wordvec.text.tokenizer import Tokenizer, fold

EPOCHS, WINDOW, MIN_COUNT = 5, 5, 5
SIMILARITIES = {"WordSim": "en_wordsim353", "SimLex": "en_simlex999", "MEN": "en_men3000"}
CASES = {
    "cbow-100": (100, []),
    "cbow-300": (300, []),
    "skipgram": (100, ["--architecture", "skipgram"]),
    "subwords": (100, ["--subwords"]),
}


def judge(sets: Path, words: Sequence[str], vectors: np.ndarray) -> Row:
    """On the trained words alone, so that every trainer answers the same questions."""
    index = {word: row for row, word in enumerate(words)}

    def look_up(asked: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = np.array([index.get(word.lower(), -1) for word in asked])
        return vectors[rows], rows >= 0

    questions = read_analogies(sets / "analogy/en_google.txt")
    row = {"analogy": analogy_accuracy(questions, words[:30_000], vectors[:30_000])["accuracy"]}
    for name, file in SIMILARITIES.items():
        pairs = read_scored_pairs(sets / f"similarity/{file}.tsv")
        row[name] = similarity_correlation(pairs, look_up)["spearman"]
    return {name: 100 * value for name, value in row.items()}


def write_tokens(text: Path, path: Path) -> Row:
    tokens = Tokenizer().tokenize(text.read_text().split("\n"))
    words = np.array([fold(type_) for type_ in tokens.types], object)[tokens.ids]
    lines = (" ".join(filter(None, line)) for line in np.split(words, tokens.bounds[1:-1]))
    path.write_text("".join(line + "\n" for line in lines if line))
    return {}


def train_gensim(tokens: Path, sets: Path, case: str, alpha: float, seed: int) -> Row:
    from gensim.models import FastText, Word2Vec

    model = (FastText if case == "subwords" else Word2Vec)(
        vector_size=CASES[case][0],
        sg=int(case == "skipgram"),
        window=WINDOW,
        min_count=MIN_COUNT,
        alpha=alpha,
        workers=THREADS,
        seed=seed,
    )
    model.build_vocab(corpus_file=str(tokens))
    words = model.corpus_total_words
    seconds = timed(partial(model.train, corpus_file=str(tokens), total_words=words, epochs=EPOCHS))
    quality = judge(sets, model.wv.index_to_key, model.wv.vectors)
    return {"words/s": EPOCHS * words / seconds} | quality


def train_wordvec(corpus: Path, sets: Path, seed: int, *flags: object) -> Row:
    import wordvec as api

    out = corpus.with_name("model")
    shutil.rmtree(out, ignore_errors=True)
    shared = ["--epochs", EPOCHS, "--window", WINDOW, "--min-count", MIN_COUNT, "--seed", seed]
    summary = wordvec("train", "cbow", corpus, "--out", out, *shared, *flags)
    model, metrics = api.load(out), summary["metrics"]
    row = {"words/s": metrics["words_per_second"]} | judge(sets, model.words, model.vectors)
    if "merge_bytes" in metrics:
        row["GB sent by a worker"] = metrics["merge_bytes"] / 1e9
        row["% merging"] = 100 * metrics["merge_seconds"] / summary["training_seconds"]
    return row


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--alphas", type=float, nargs="+", default=[0.025, 0.05])
    parser.add_argument("--peer-only", action="store_true")
    args = parser.parse_args()
    work, text, seeds = args.work, args.corpora / "en.txt", range(args.seeds)
    work.mkdir(parents=True, exist_ok=True)
    once(work, "tokens", partial(write_tokens, text, work / "tokens.txt"))

    def peer(case: str, alpha: float, seed: int) -> Row:
        measure = partial(train_gensim, work / "tokens.txt", args.sets, case, alpha, seed)
        return once(work, f"gensim-{case}-{alpha}-{seed}", measure)

    def quality(row: Row) -> float:
        return sum(row[name] for name in ("analogy", *SIMILARITIES))

    table = {}
    for case in args.cases:
        alpha = max(args.alphas, key=lambda alpha: quality(peer(case, alpha, 0)))
        runs = [peer(case, alpha, seed) for seed in seeds]
        fastest = max(row["words/s"] for row in runs + [peer(case, a, 0) for a in args.alphas])
        theirs = table[f"gensim {case}, alpha {alpha}"] = averaged(runs) | {"words/s": fastest}
        if not args.peer_only:
            wordvec("prepare", text, "--out", work / "corpus")
            dim, flags = CASES[case]
            ours = averaged(
                train_wordvec(work / "corpus", args.sets, seed, "--dim", dim, *flags)
                for seed in seeds
            )
            table[f"wordvec {case}"] = ours | {"ratio": ours["words/s"] / theirs["words/s"]}
    print_table(table)


if __name__ == "__main__":
    main()
