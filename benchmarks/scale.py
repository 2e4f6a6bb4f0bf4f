"""Every stage on en.txt, on ten times as much, and on 20,000 small files; then `prepare`'s peers.

Memory is the most that the driver, and any other process, allocated, without mapped files.
"""

import gc
import os
import re
import shutil
import threading
from contextlib import suppress
from string import ascii_lowercase

import psutil

import wordvec as api
from benchmarks.harness import THREADS, arguments, print_table, timed, wordvec
from wordvec.corpus.build import PrepareTask
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import plan_tasks
from wordvec.storage.token_rules import LATEST_TOKENS, TokenRules

COPIES, FILES, VOCABULARY = 10, 20_000, 70_000
STAGES = ["prepare", "train cbow", "tune", "train elmo", "embed"]


def with_memory(*words):
    peaks, ended = {True: 0, False: 0}, threading.Event()

    def watch():
        while not ended.wait(0.3):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    memory, is_driver = process.memory_info(), process.ppid() == os.getpid()
                    peaks[is_driver] = max(peaks[is_driver], (memory.rss - memory.shared) / 1e6)

    threading.Thread(target=watch).start()
    try:
        return wordvec(*words), peaks[True], peaks[False]
    finally:
        ended.set()


def time_and_memory(*words):
    summary, driver, others = with_memory(*words)
    return f"{summary['wall']:.0f} s; {driver:,.0f} / {others:,.0f} MB"


def write_copies(text, path, copies):
    """Each copy has its own spelling of the longer names, so the vocabulary grows."""
    parts = re.split(r"(?<=\b[A-Z][a-z]{8})", text)
    with path.open("w") as out:
        for copy in range(copies):
            ending = "".join(ascii_lowercase[int(digit)] for digit in str(copy)) if copy else ""
            out.write(ending.join(parts).replace("\n", f" {copy}\n"))


def whole_workflow(text, work, gigabytes):
    """The workflow `cpu` with one epoch, on documents of a hundred lines."""
    lines = text.split("\n")
    documents = (" ".join(lines[first : first + 100]) for first in range(0, len(lines), 100))
    joined, source = "\n".join(documents) + "\n", work / "large.txt"
    write_copies(joined, source, round(gigabytes * 1e9 / len(joined)))
    words = ["run", "cpu", f"input={source}", f"workdir={work / 'run'}", "cbow.epochs=1"]
    summary, driver, others = with_memory(*words)
    shutil.rmtree(work / "run")
    seconds = {stage["stage"]: stage["seconds"] for stage in summary["stages"]}
    return seconds | {"all": summary["wall"], "driver MB": driver, "other MB": others}


def write_inputs(text, work):
    write_copies(text, work / "large.txt", COPIES)
    lines = text.split("\n")
    for number in range(FILES):
        (folder := work / "files" / str(number % 100)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text("\n".join(lines[number::FILES]))


def stages(source, out, wanted, limit=()):
    corpus, cbow, budget = out / "corpus", out / "cbow", ["--max-minutes", 0.1, *limit]
    commands = {
        "prepare": ["prepare", source, "--out", corpus],
        "train cbow": ["train", "cbow", corpus, "--out", cbow, "--epochs", 1, *limit],
        "tune": ["tune", cbow, corpus, "--out", out / "tuned", *budget],
        "train elmo": ["train", "elmo", corpus, "--out", out / "elmo", *budget],
        "embed": ["embed", cbow, source, "--out", out / f"vectors{len(limit)}"],
    }
    return {name: time_and_memory(*words) for name, words in commands.items() if name in wanted} | {
        "words": len(api.load(cbow)) if "train cbow" in wanted else ""
    }


def one_core(path, work, peer):
    """The best of three turns each. Like a task of `prepare`, both run without the collector."""
    reading, lines = ReadSettings(), path.read_text()[:3_000_000].split("\n")[::2]
    pieces = plan_tasks(Inputs.find([str(path)], reading).files, reading)
    tasks = [PrepareTask(work, p, reading, TokenRules(version=LATEST_TOKENS)) for p in pieces]
    gc.disable()
    turns = [
        (timed(lambda: [task() for task in tasks]), timed(lambda: list(map(peer, lines))))
        for _ in range(3)
    ]
    gc.enable()
    sizes = path.stat().st_size, len("\n".join(lines).encode())
    ours, theirs = (size / min(seconds) / 1e6 for size, *seconds in zip(sizes, *turns, strict=True))
    return {"wordvec MB/s": ours, "peer MB/s": theirs, "ratio": ours / theirs}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--workflow", type=float, nargs="+", help="run it on these GB instead")
    args = parser.parse_args()
    shutil.rmtree(work := args.work / "scale", ignore_errors=True)
    work.mkdir(parents=True)
    if args.workflow:
        text = (args.corpora / "en.txt").read_text()
        for size in args.workflow:
            print_table({f"{size:g} GB": whole_workflow(text, work, size)})
        return

    import jieba
    from gensim.utils import simple_preprocess

    peers = {"en.txt": simple_preprocess, "zh.txt": jieba.lcut}
    print_table({name: one_core(args.corpora / name, work, peer) for name, peer in peers.items()})
    write_inputs((args.corpora / "en.txt").read_text(), work)
    sources = {
        "en.txt": args.corpora / "en.txt",
        "ten times": work / "large.txt",
        "files": work / "files",
    }
    print(f"{THREADS} cores")
    table = {
        name: stages(path, work / f"out {name}", args.stages) for name, path in sources.items()
    }
    table[f"ten times, {VOCABULARY:,} words"] = stages(
        sources["ten times"],
        work / "out ten times",
        {*args.stages} - {"prepare"},
        ["--max-vocab", VOCABULARY],
    )
    print_table(table)


if __name__ == "__main__":
    main()
