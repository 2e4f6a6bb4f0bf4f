"""Seconds for each way of using a finished model, on the demo's results and on larger ones."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import wordvec as api
import wordvec.registry  # switches MLflow's telemetry off
from benchmarks.harness import print_table, timed

QUERY = "read the lines of a compressed file"


def median(work, repeats):
    return statistics.median(timed(work) for _ in range(repeats))


def command(*words, repeats=3):
    line = [sys.executable, "-m", "wordvec", *map(str, words)]
    return median(partial(subprocess.run, line, check=True, capture_output=True), repeats)


def encoding(encode):
    texts = [f"{QUERY} {number}" for number in range(10_000)]
    encode(texts[:1])
    return {
        "one query, ms": 1000 * median(partial(encode, [QUERY]), 200),
        "10,000 queries": timed(partial(encode, texts)),
    }


def measure(vectors, scratch):
    export = ["export", vectors, "--format", "word2vec", "--out", scratch / "vectors.txt"]
    return {
        "rows": api.read_vectors(vectors).count_rows(),
        "similar": command("similar", vectors, "file"),
        "search": command("search", vectors, QUERY),
        "search --hybrid": command("search", vectors, QUERY, "--hybrid"),
        "export": command(*export, repeats=1),
        "import": command("import", export[-1], "--out", scratch / "model", repeats=1),
        "load": median(partial(api.load, vectors), 3),
    } | encoding(api.load(vectors).encode)


def main():
    import mlflow

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path, help="the demo's work folder")
    parser.add_argument("vectors", type=Path, help="a large collection, made with CBOW")
    args = parser.parse_args()
    print_table(
        {
            "--help": {
                "overview": command("--help"),
                "train cbow": command("train", "cbow", "--help"),
            }
        }
    )
    table = {}
    for name, vectors in {"demo": args.demo / "vectors", "large": args.vectors}.items():
        with tempfile.TemporaryDirectory() as scratch:
            table[f"CBOW, {name}"] = measure(vectors, Path(scratch))
    table["ELMo tiny"] = encoding(api.load(args.demo / "elmo-tuned").encode)
    mlflow.set_tracking_uri(f"sqlite:///{args.demo.absolute()}/mlflow.db")
    for kind in ("cbow", "elmo"):
        load = partial(mlflow.pyfunc.load_model, f"models:/demo-{kind}@champion")
        table[f"MLflow, {kind}"] = {"load": timed(load)} | encoding(load().predict)
    print_table(table)


if __name__ == "__main__":
    main()
