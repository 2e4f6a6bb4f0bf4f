"""Quality and speed with several workers. For CBOW the rest is as in `cbow.py`.

`--link` runs two workers in a network namespace whose loopback is slowed, beside what the model of
a step predicts. It needs root and iproute2. `--elmo` compares ELMo's perplexity instead.
"""

import os
import shutil
import subprocess
import sys

import numpy as np

from benchmarks.cbow import train_wordvec
from benchmarks.harness import arguments, averaged, once, print_table, wordvec
from wordvec.cbow.merge import merge_periods
from wordvec.cbow.negative import step_range

VOCABULARY, TOKENS, ROW_NUMBERS = 1_000_000, 100 * 10**9, 112
GPU_WORDS, GPU_MEMORY, GPU_ROUND = 200e6, 2.5e12, 1 << 24  # words/s, bytes/s, tokens
PASSES = 24  # over a row's float32 bytes: the reads and writes in `_send` and `_receive`
LINKS = {8: 200e9, 64: 25e9}  # bytes/s of an all-reduce: NVLink, and a 200 Gbit network
COLLECTIVE_SECONDS = {8: 100e-6, 64: 500e-6}
MEGABITS = (400, 200)
ELMO_LINES = 60_000


def sort_by_topic(text, path, model):
    """Lines in the order of their vectors' k-means cluster."""
    from sklearn.cluster import MiniBatchKMeans

    import wordvec as api

    lines = text.read_text().split("\n")
    topics = MiniBatchKMeans(32, random_state=0).fit_predict(api.load(model).encode(lines))
    path.write_text("\n".join(lines[row] for row in np.argsort(topics, kind="stable")))
    return {}


def seconds_with_merging(training, travelling, blocking):
    """The model: changes travel during training, and the rest of a merge holds it up."""
    return max(training, travelling) + blocking


def expected(gpus):
    """From the merge schedule on a Zipf vocabulary."""
    chances = 1 / np.arange(1, VOCABULARY + 1)
    tokens = step_range(TOKENS, gpus, GPU_ROUND)[1]
    rows = (1 / merge_periods(np.tile(chances / chances.sum(), 2) * tokens * gpus, gpus)).sum()
    sent, training = rows * 2 * (ROW_NUMBERS + 1), tokens / GPU_WORDS
    travelling = sent / LINKS[gpus] + COLLECTIVE_SECONDS[gpus]
    blocking = rows * 4 * ROW_NUMBERS * PASSES / GPU_MEMORY + COLLECTIVE_SECONDS[gpus]
    seconds = seconds_with_merging(training, travelling, blocking)
    return {"MB a step": sent / 1e6, "% efficiency": 100 * training / seconds}


def slow_links(corpus, work):
    """The run on a free link gives the model its figures. Both directions share the loopback."""

    def train():
        shutil.rmtree(work / "model", ignore_errors=True)
        flags = ["--out", work / "model", "--epochs", 5, "--workers", 2]
        return wordvec("train", "cbow", corpus, *flags)

    free, table = train(), {}
    sent, blocking = (free["metrics"][name] for name in ("merge_bytes", "merge_seconds"))
    for megabits in MEGABITS:
        limit = f"tc qdisc replace dev lo root tbf rate {megabits}mbit burst 32kb latency 200ms"
        subprocess.run(limit.split(), check=True)
        travelling = 2 * sent * 8 / (megabits * 1e6)
        predicted = seconds_with_merging(free["training_seconds"] - blocking, travelling, blocking)
        measured = train()["training_seconds"]
        table[f"{megabits} Mbit/s"] = {"predicted s": predicted, "measured s": measured}
    return {"free": {"measured s": free["training_seconds"]}} | table


def elmo(text, work):
    """`tiny`, for one epoch of the first lines."""
    (part := work / "part.txt").write_text("\n".join(text.read_text().split("\n")[:ELMO_LINES]))
    wordvec("prepare", part, "--out", work / "part")

    def train(workers):
        flags = ["--out", work / f"elmo{workers}", "--epochs", 1, "--workers", workers]
        run = wordvec("train", "elmo", work / "part", *flags)
        return {"tokens/s": run["tokens_per_second"], "perplexity": run["metrics"]["perplexity"]}

    return {f"{workers} workers": train(workers) for workers in (1, 2, 8)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--link", action="store_true")
    parser.add_argument("--elmo", action="store_true")
    args = parser.parse_args()
    if args.link and not os.environ.get("WORDVEC_APART"):
        command = ["unshare", "--net", sys.executable, "-m", "benchmarks.workers", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"WORDVEC_APART": "1"})
    work, text, table = args.work, args.corpora / "en.txt", {}
    work.mkdir(parents=True, exist_ok=True)
    if args.link:
        subprocess.run(["ip", "link", "set", "lo", "up", "mtu", "9000"], check=True)
        wordvec("prepare", text, "--out", work / "corpus")
        print_table(slow_links(work / "corpus", work))
        return
    if args.elmo:
        print_table(elmo(text, work))
        return

    def measure(corpus, workers, seeds):
        table[f"{workers} workers, {corpus}"] = averaged(
            once(
                work,
                f"workers-{corpus}-{workers}-{seed}",
                lambda seed=seed: train_wordvec(
                    work / corpus, args.sets, seed, "--workers", workers
                ),
            )
            for seed in range(seeds)
        )

    wordvec("prepare", text, "--out", work / "corpus")
    for workers in (1, 2, 8):
        measure("corpus", workers, args.seeds)
    once(work, "sorted", lambda: sort_by_topic(text, work / "sorted.txt", work / "model"))
    wordvec("prepare", work / "sorted.txt", "--out", work / "sorted")
    measure("sorted", 8, 1)
    print_table(table)
    print_table({f"{gpus} GPUs, computed": expected(gpus) for gpus in LINKS})


if __name__ == "__main__":
    main()
