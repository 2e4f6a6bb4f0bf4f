"""Seconds for every command, the workflow, the Python API and the MLflow model, on two inputs.

Small is the Cranfield collection; large is en.txt with zh.txt.
"""

import shutil
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import wordvec as api
import wordvec.registry  # switches MLflow's telemetry off
from benchmarks.harness import arguments, print_table, timed

WORKFLOW = Path(__file__).parents[1] / "workflows" / "cpu.yaml"
QUERY = "the pressure on a wing at high speed"
BUDGET = 0.1  # minutes, for the stages that train for as long as they are given


def median(work, repeats):
    return statistics.median(timed(work) for _ in range(repeats))


def command(*words, repeats=1):
    line = [sys.executable, "-m", "wordvec", *map(str, words)]
    return median(partial(subprocess.run, line, check=True, capture_output=True), repeats)


def commands(inputs, sets, work):
    corpus, cbow, vectors, text = (work / name for name in ("corpus", "cbow", "vectors", "w.txt"))
    budget, embed = ["--max-minutes", BUDGET], ["embed", cbow, *inputs, "--out", vectors]
    word_tests = ["--analogy", sets / "analogy" / "en_google.txt"]
    word_tests += ["--similarity", sets / "similarity" / "en_simlex999.tsv"]
    return {
        "prepare": command("prepare", *inputs, "--out", corpus),
        "train cbow": command("train", "cbow", corpus, "--out", cbow),
        "train elmo, 6 s": command("train", "elmo", corpus, "--out", work / "elmo", *budget),
        "tune, 6 s": command("tune", cbow, corpus, "--out", work / "tuned", *budget),
        "embed": command(*embed),
        "embed, unchanged": command(*embed),
        "evaluate, word tests": command("evaluate", cbow, *word_tests),
        "evaluate --retrieval": command(
            "evaluate", cbow, "--retrieval", sets / "retrieval" / "cranfield"
        ),
        "similar": command("similar", cbow, "wing", repeats=3),
        "similar, ELMo": command("similar", work / "elmo", "wing"),
        "search --no-hybrid": command("search", vectors, QUERY, "--no-hybrid", repeats=3),
        "search": command("search", vectors, QUERY, repeats=3),
        "export": command("export", cbow, "--format", "word2vec", "--out", text),
        "import": command("import", text, "--out", work / "imported"),
    }


def workflows(inputs, work):
    listed = ",".join(map(str, inputs))
    file = [WORKFLOW, f"input=[{listed}]", f"workdir={work / 'run'}", f"tune.max_minutes={BUDGET}"]
    return {
        "run, with 6 s of tuning": command("run", *file),
        "run, unchanged": command("run", *file),
        "run, embedding alone": command("run", *file, "cbow=off", f"embed.model={work / 'cbow'}"),
        "rollback": command("rollback", *file),
        "check": command("check", *file),
    }


def encoding(label, load, method):
    seconds, texts = timed(load), [f"{QUERY} {number}" for number in range(10_000)]
    (encode := getattr(load(), method))(texts[:1])
    return {
        f"{label}: load": seconds,
        f"{label}: one query, ms": 1000 * median(partial(encode, [QUERY]), 200),
        f"{label}: 10,000 queries": timed(partial(encode, texts)),
    }


def python(work):
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{work}/run/mlflow.db")
    served = partial(mlflow.pyfunc.load_model, "models:/search-cbow@champion")
    return (
        {"read_vectors, all rows": timed(lambda: api.read_vectors(work / "vectors").to_table())}
        | encoding("CBOW", partial(api.load, work / "vectors"), "encode")
        | encoding("ELMo", partial(api.load, work / "elmo"), "encode")
        | encoding("MLflow", served, "predict")
    )


def main():
    args = arguments(__doc__).parse_args()
    shutil.rmtree(work := args.work.absolute() / "interfaces", ignore_errors=True)
    sizes = {
        "small": [args.sets / "retrieval" / "cranfield" / "corpus.jsonl"],
        "large": [args.corpora / "en.txt", args.corpora / "zh.txt"],
    }
    helps = {"--help": [], "train cbow --help": ["train", "cbow"]}
    table = {name: {"small": command(*words, "--help", repeats=5)} for name, words in helps.items()}
    times = {
        size: commands(inputs, args.sets, work / size) | workflows(inputs, work / size)
        for size, inputs in sizes.items()
    }
    for size in sizes:  # last, as choosing a store changes the environment
        for name, seconds in (times[size] | python(work / size)).items():
            table.setdefault(name, {})[size] = seconds
    print_table(table)


if __name__ == "__main__":
    main()
