"""Thirty nights with no judged query in the gate.

The collection starts with 300 of Cranfield's documents and grows tenfold. It drifts to SciFact,
gains CMRC's Chinese, loses and edits some documents every night, and has one night of garbage. A
real query counts once a document that answers it is there. The jobs run in this process.
"""

import json
import random
import shutil
import sys
from pathlib import Path

import numpy as np

import wordvec as api
from benchmarks.harness import arguments, print_table, wordvec
from wordvec.evaluation.retrieval import RetrievalSet, per_query, read_retrieval_set, search_scorers
from wordvec.jobs.runtime import without_ray
from wordvec.library.calls import progress_shown
from wordvec.registry.store import Store
from wordvec.workflow.run import run_workflow
from wordvec.workflow.settings import Workflow

NIGHTLY = Path(__file__).parents[1] / "workflows" / "nightly.yaml"
NIGHTS, GARBAGE_NIGHT, FIRST_DOCUMENTS, LEAVING = 30, 13, 300, 10
MILLION = 1_000_000
MOST_QUERIES = 400  # of a set, or CMRC's would drown the others
ARRIVING = {
    "cranfield": (range(2, 12), 90),
    "scifact": (range(9, 31), 70),
    "cmrc2018": (range(17, 31), 40),
}
"""On which nights each set's documents come, and how many."""


def write(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"id": i, "text": t}) + "\n" for i, t in documents.items()))


def run_here(workdir, source, **more):
    values = {"workdir": str(workdir), "input": str(source), "cbow": {}, "tune": {}, "embed": {}}
    sections = {name: value for name, value in (values | more).items() if value is not None}
    with without_ray(), progress_shown(False):
        return run_workflow(Workflow.parse(sections)).summary


def garbage(rng, texts):
    """What a broken join gives: the collection's words, grouped by chance, over and over."""
    words = sorted({word for text in texts for word in text.split()})
    groups = [rng.sample(words, 40) for _ in range(300)]
    return {f"junk{n}": " ".join(rng.choices(groups[n % 300], k=120)) for n in range(2000)}


class Story:
    """The collection, night by night. Every tenth document has a word that no other has."""

    def __init__(self, sets, seed):
        self.rng, self.documents, self.deleted = random.Random(seed), {}, set()
        self.sets = {name: read_retrieval_set(sets / "retrieval" / name) for name in ARRIVING}
        self.waiting = {
            name: self.rng.sample(range(len(data.documents)), len(data.documents))
            for name, data in self.sets.items()
        }

    def advance(self, night):
        if night == 1:
            self._arrive("cranfield", FIRST_DOCUMENTS)
            return
        touched = self.rng.sample(sorted(self.documents), 2 * LEAVING)
        for id_ in touched[:LEAVING]:
            self.deleted.add(id_)
            del self.documents[id_]
        for id_ in touched[LEAVING:]:
            self.documents[id_] += " Revised."
        for name, (nights, count) in ARRIVING.items():
            if night in nights:
                self._arrive(name, count)

    def _arrive(self, name, count):
        for row in (self.waiting[name].pop() for _ in range(count)):
            own_word = f" {name}x{row}" if row % 10 == 0 else ""
            if text := self.sets[name].documents[row].strip():
                self.documents[f"{name}x{row}"] = text + own_word

    def real_queries(self, junk):
        """A set of tonight's documents."""
        rows = {id_: row for row, id_ in enumerate(self.documents)}
        queries, gains = [], []
        for name, data in self.sets.items():
            judged = list(zip(data.queries, data.gains, strict=True))
            for query, grades in judged[:: -(-len(judged) // MOST_QUERIES)]:
                by_id = {f"{name}x{row}": grade for row, grade in grades.items()}
                if here := {rows[id_]: grade for id_, grade in by_id.items() if id_ in rows}:
                    queries.append(query)
                    gains.append(here)
        return RetrievalSet([*self.documents.values(), *junk.values()], queries, gains)


def quality(model, data):
    """nDCG@10 of the vectors and of the hybrid search, each a mean over all queries."""
    return np.array([per_query(s, data)[:, 0].mean() for s in search_scorers(data, model).values()])


def megabytes(*folders):
    files = {p.stat().st_ino: p for folder in folders for p in folder.rglob("*") if p.is_file()}
    return sum(path.stat().st_size for path in files.values()) / 1e6


def catch_up(index, cursor, vectors):
    """What a user's own index does."""
    cursor, reload, upserts, deletes, _ = api.read_changes(vectors, cursor)
    gone = set(index if reload else deletes["id"].to_pylist())
    index = {id_: row for id_, row in index.items() if id_ not in gone}
    return index | {row["id"]: row for row in upserts.to_table().to_pylist()}, cursor


def month(args, seed):
    story, work = Story(args.sets, seed), args.work / f"seed{seed}"
    vectors, store = work / "nightly" / "vectors", work / "nightly" / "mlartifacts"
    junk, index, cursor, champion, table = {}, {}, None, None, {}
    for night in range(1, NIGHTS + 1):
        story.advance(night)
        if night == GARBAGE_NIGHT:
            junk = garbage(story.rng, story.sets["cranfield"].documents)
        write(work / "in" / "documents.jsonl", story.documents | junk)
        summary = run_here(work / "nightly", work / "in", nightly={})
        (gate,) = (stage for stage in summary["stages"] if stage["stage"] == "gate")

        index, cursor = catch_up(index, cursor, vectors)
        rows = {row["id"]: row for row in api.read_vectors(vectors).to_table().to_pylist()}
        assert index == rows
        assert rows.keys() == story.documents.keys() | junk.keys()
        model, data = api.load(vectors), story.real_queries(junk)
        now = quality(model, data)
        row = {"outcome": summary["outcome"], "documents": len(rows), "kept out": gate["kept_out"]}
        row |= {"vectors": now[0], "hybrid": now[1]}
        if summary["promoted"]:
            assert not story.deleted & {*model.words, *model.pooling.words.words}
            if champion:
                gains = now / quality(champion, data) - 1
                row |= {"vectors' gain, %": 100 * gains[0], "hybrid's gain, %": 100 * gains[1]}
            model.save(work / f"champion{night}")
            champion = api.load(work / f"champion{night}")
        with Store(summary["tracking_uri"]).connected() as client:
            row["versions"] = len(client.search_model_versions())
        row |= {
            "MLflow's MB": megabytes(store),
            "other MB": megabytes(work / "nightly") - megabytes(store),
        }
        table[f"night {night}"] = row
        print(f"night {night}: {gate['note']}", file=sys.stderr, flush=True)

    write(work / "clean.jsonl", story.documents)
    run_here(work / "scratch", work / "clean.jsonl")
    scratch = quality(api.load(work / "scratch" / "vectors"), data)
    print_table(table | {"from scratch": {"vectors": scratch[0], "hybrid": scratch[1]}})
    rows = table.values()
    return {
        "promotions": sum("vectors' gain, %" in row for row in rows),
        "worst, vectors %": min(row.get("vectors' gain, %", 100) for row in rows),
        "worst, hybrid %": min(row.get("hybrid's gain, %", 100) for row in rows),
        "against scratch, vectors %": 100 * (now[0] / scratch[0] - 1),
        "against scratch, hybrid %": 100 * (now[1] / scratch[1] - 1),
        "kept out": row["kept out"],
    }


def cost(args, copies):
    """Copies of en.txt that differ in each line. The last 5% arrive on the second night."""
    lines = (args.corpora / "en.txt").read_text().split("\n")
    work, cut, table = args.work / f"cost{copies}", len(lines) * 95 // 100, {}
    (work / "in").mkdir(parents=True)
    for name, part in {"full": lines[:cut], "5% new": lines[cut:]}.items():
        with (work / "in" / f"{name}.txt").open("w") as out:
            out.writelines(f"{line} {copy}\n" for copy in range(copies) for line in part)
        words = [NIGHTLY, f"input={work / 'in'}", f"workdir={work}", "tune=off", "evaluate=off"]
        summary = wordvec("run", *words)
        seconds = {stage["stage"]: stage["seconds"] for stage in summary["stages"]}
        learning = seconds["prepare"] + seconds["select"] + seconds["train cbow"]
        table[f"{copies} x, {name}"] = seconds | {"first three": learning, "all": summary["wall"]}
    print_table(table)


def write_million(text, path, edited=frozenset(), ending=" again"):
    lines = text.read_text().rstrip("\n").split("\n")
    texts = (lines[n % len(lines)] + (ending if n in edited else "") for n in range(MILLION))
    write(path, {f"d{n}": text for n, text in enumerate(texts)})


def edits(args, model):
    """`embed` on a million documents, then with 1% edited, then with the same ones edited again."""
    text, source, out = args.corpora / "en.txt", args.work / "million.jsonl", args.work / "vectors"
    edited, seconds = set(random.Random(0).sample(range(MILLION), MILLION // 100)), {}
    for name, ending in {"full": "", "1% edited": " again", "the same again": " anew"}.items():
        write_million(text, source, edited, ending)
        seconds[name] = wordvec("embed", model, source, "--out", out)["wall"]
    wordvec("embed", model, source, "--out", fresh := args.work / "fresh")
    assert all(digest(out) == digest(fresh))
    for folder in (out, fresh):
        shutil.rmtree(folder)
    return seconds | {"share": seconds["1% edited"] / seconds["full"]}


def digest(vectors):
    """The sorted hashes of its rows."""
    hashes = [
        hash((id_, row.tobytes()))
        for batch in api.read_vectors(vectors).to_batches()
        for id_, row in zip(
            batch["id"].to_pylist(), batch["embedding"].to_numpy(zero_copy_only=False), strict=True
        )
    ]
    return np.sort(hashes)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--cost", type=int, nargs="+", help="time a night on these copies instead")
    parser.add_argument("--edits", nargs="+", help="time a second embed with these models instead")
    args = parser.parse_args()
    args.work = args.work.absolute() / "nights"
    shutil.rmtree(args.work, ignore_errors=True)
    if args.cost:
        for copies in args.cost:
            cost(args, copies)
    elif args.edits:
        print_table({Path(model).name: edits(args, model) for model in args.edits})
    else:
        print_table({f"seed {seed}": month(args, seed) for seed in args.seeds})


if __name__ == "__main__":
    main()
