"""CBOW's quality with several workers, and what merging costs. The rest is as in `cbow.py`."""

import numpy as np

from benchmarks.cbow import train_wordvec
from benchmarks.harness import arguments, averaged, once, print_table, wordvec
from wordvec.cbow.merge import BLOCK_ROWS, merge_periods
from wordvec.cbow.negative import step_tokens

VOCABULARY, TOKENS, ROW_BYTES = 1_000_000, 100e9, 112 * 4
GPU_WORDS = 200e6
LINKS = {8: 200e9, 64: 25e9}  # bytes/s of an all-reduce: NVLink, and a 200 Gbit network
COLLECTIVE_SECONDS = {8: 100e-6, 64: 500e-6}


def sort_by_topic(text, path, model):
    """Lines in the order of their vectors' k-means cluster."""
    from sklearn.cluster import MiniBatchKMeans

    import wordvec as api

    lines = text.read_text().split("\n")
    topics = MiniBatchKMeans(32, random_state=0).fit_predict(api.load(model).encode(lines))
    path.write_text("\n".join(lines[row] for row in np.argsort(topics, kind="stable")))
    return {}


def expected(gpus):
    """From the merge schedule on a Zipf vocabulary, if every row that is due has changed."""
    chances = 1 / np.arange(1, VOCABULARY + 1)
    tokens = min(1 << 24, step_tokens(int(TOKENS), gpus))
    periods = merge_periods(np.tile(chances / chances.sum(), 2) * tokens * gpus)
    rows = (1 / periods).sum()
    merging = rows * ROW_BYTES / LINKS[gpus] + 2 * rows / BLOCK_ROWS * COLLECTIVE_SECONDS[gpus]
    training = tokens / GPU_WORDS
    return {
        "MB a step": rows * ROW_BYTES / 1e6,
        "% efficiency": 100 * training / (training + merging),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    work, text, table = args.work, args.corpora / "en.txt", {}

    def measure(corpus, workers):
        table[f"{workers} workers, {corpus}"] = averaged(
            once(
                work,
                f"workers-{corpus}-{workers}-{seed}",
                lambda seed=seed: train_wordvec(
                    work / corpus, args.sets, seed, "--workers", workers
                ),
            )
            for seed in range(args.seeds)
        )

    wordvec("prepare", text, "--out", work / "corpus")
    for workers in (1, 2, 8):
        measure("corpus", workers)
    once(work, "sorted", lambda: sort_by_topic(text, work / "sorted.txt", work / "model"))
    wordvec("prepare", work / "sorted.txt", "--out", work / "sorted")
    measure("sorted", 8)
    print_table(table)
    print_table({f"{gpus} GPUs, computed": expected(gpus) for gpus in LINKS})


if __name__ == "__main__":
    main()
