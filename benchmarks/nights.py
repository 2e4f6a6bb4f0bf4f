"""Seven nights of additions, edits and deletions on Cranfield and slices of en.txt.

The fifth brings garbage. The gate judges on half the queries, and this reports on the others.
Everything runs in one process, so the seconds leave out Ray's start.
"""

import json
import random
import shutil
import time

import wordvec as api
from benchmarks.harness import arguments, print_table
from wordvec.evaluation.retrieval import cosine_scorer, per_query, read_retrieval_set
from wordvec.jobs.workflow.run import run_workflow
from wordvec.jobs.workflow.settings import Workflow

NIGHTS, GARBAGE_NIGHT, SLICE = 7, 4, 500


def write(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"id": i, "text": t}) + "\n" for i, t in documents.items()))


def write_gate_set(source, folder):
    shutil.copytree(source, folder)
    queries = (folder / "queries.jsonl").read_text().splitlines()
    (folder / "queries.jsonl").write_text("\n".join(queries[::2]))


def run(workdir, source, **more):
    values = {"workdir": str(workdir), "input": str(source), "cbow": {}} | more
    stages = run_workflow(Workflow.parse(values)).summary["stages"]
    return {stage["stage"]: stage for stage in stages}


def garbage(rng, texts):
    """What a broken join gives: the collection's words, grouped by chance, over and over."""
    words = sorted({word for text in texts for word in text.split()})
    groups = [rng.sample(words, 40) for _ in range(300)]
    return {f"junk{n}": " ".join(rng.choices(groups[n % 300], k=120)) for n in range(4000)}


def week(args, lines):
    work, rng, source = args.work, random.Random(0), args.sets / "retrieval" / "cranfield"
    data = read_retrieval_set(source)
    write_gate_set(source, work / "gate")
    waiting = rng.sample(range(len(data.documents)), len(data.documents))
    sections = {"tune": {}, "embed": {}, "nightly": {"retrieval": str(work / "gate")}}
    clean, index, cursor, table = {}, {}, None, {}

    def quality(folder):
        vectors = map(api.load(folder).encode, (data.documents, data.queries))
        return per_query(cosine_scorer(*vectors), data)[1::2, 0].mean()

    for night in range(NIGHTS):
        known = [id_ for id_ in clean if id_.startswith("en")]
        for number, id_ in enumerate(rng.sample(known, min(len(known), 40))):
            clean[id_] = f"{clean[id_]} Revised." if number % 2 else ""
        arriving = waiting[800 + 100 * (night - 1) if night else 0 : 800 + 100 * night]
        clean |= {f"cran{n}": data.documents[n] for n in arriving}
        clean |= {f"en{n}": lines[n] for n in range(SLICE * night, SLICE * (night + 1))}
        clean = {id_: text for id_, text in clean.items() if text}
        write(work / "in" / "clean.jsonl", clean)
        if night == GARBAGE_NIGHT:
            write(work / "in" / "junk.jsonl", garbage(rng, data.documents))
        gate = run(work / "nightly", work / "in", **sections)["gate"]

        cursor, reload, upserts, deletes, _ = api.read_changes(work / "nightly/vectors", cursor)
        gone = set(index if reload else deletes["id"].to_pylist())
        index = {id_: row for id_, row in index.items() if id_ not in gone}
        index |= {row["id"]: row for row in upserts.to_table().to_pylist()}
        rows = api.read_vectors(work / "nightly/vectors").to_table().to_pylist()
        table[f"night {night + 1}"] = {
            "nDCG@10": quality(work / "nightly/vectors"),
            "promoted": str(gate["promoted"]),
            "kept out": gate["kept_out"],
            "index equal": str(index == {row["id"]: row for row in rows}),
        }
    run(work / "scratch", work / "in" / "clean.jsonl", tune={})
    print_table(table | {"from scratch": {"nDCG@10": quality(work / "scratch/cbow-tuned")}})


def cost(args, lines):
    """All of en.txt, of which the last 5% arrive on the second night."""
    source, cut, table = args.work / "text", len(lines) * 95 // 100, {}
    source.mkdir()
    for name, part in {"full": lines[:cut], "5% new": lines[cut:]}.items():
        (source / f"{name}.txt").write_text("\n".join(part))
        began = time.perf_counter()
        stages = run(args.work / "cost", source, embed={}, nightly={})
        table[name] = {stage: summary["seconds"] for stage, summary in stages.items()} | {
            "of which training": stages["train cbow"]["training_seconds"],
            "in all": time.perf_counter() - began,
        }
    print_table(table)


def main():
    args = arguments(__doc__).parse_args()
    args.work = args.work.absolute() / "nights"
    shutil.rmtree(args.work, ignore_errors=True)
    lines = (args.corpora / "en.txt").read_text().split("\n")
    week(args, lines)
    cost(args, lines)


if __name__ == "__main__":
    main()
