"""What the benchmarks share: their arguments, running the command, and printing tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.request import ProxyHandler, build_opener

THREADS = len(os.sched_getaffinity(0))

Row = dict[str, Any]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="the folder with en.txt and zh.txt")
    parser.add_argument("sets", type=Path, help="the folder of evaluation sets")
    parser.add_argument("work", type=Path, help="a folder for models and finished measurements")
    return parser


def wordvec(*words: object) -> Row:
    """Run the command. Returns its summary, with the whole time under `wall`."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "wordvec", *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout) | {"wall": time.perf_counter() - began}


@contextmanager
def service(vectors: Path) -> Iterator[str]:
    """The address of `wordvec serve`, once it answers."""
    command = [sys.executable, "-m", "wordvec", "serve", str(vectors), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1].rstrip("/")
            get(f"{url}/health")
            yield url
        finally:
            process.terminate()


def get(url: str) -> Any:
    with build_opener(ProxyHandler({})).open(url) as reply:
        return json.load(reply)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def once(work: Path, name: str, measure: Callable[[], Row]) -> Row:
    """A measurement is kept in the work folder, so an interrupted benchmark goes on."""
    path = work / "measured" / f"{name}.json"
    if not path.exists():
        row = measure()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(row))
    return json.loads(path.read_text())


def averaged(rows: Iterable[Row]) -> Row:
    rows = list(rows)
    return {name: mean(row[name] for row in rows) for name in rows[0]}


def print_table(rows: Mapping[str, Row]) -> None:
    """In Markdown."""

    def cell(value: Any) -> str:
        if isinstance(value, str):
            return value
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    print("| |", " | ".join(names), "|")
    print("| --- " * (1 + len(names)) + "|")
    for label, row in rows.items():
        print(f"| {label} |", " | ".join(cell(row.get(name, "")) for name in names), "|")
    print(flush=True)
