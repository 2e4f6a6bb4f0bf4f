"""Seven nights of additions, edits and deletions on Cranfield and slices of en.txt.

The fifth brings garbage. The gate judges on half the queries, and never sees the others.
"""

import json
import random
import shutil
from pathlib import Path

import wordvec as api
from benchmarks.harness import arguments, print_table, wordvec
from wordvec.evaluation.retrieval import cosine_scorer, per_query, read_retrieval_set
from wordvec.workflow.run import run_workflow
from wordvec.workflow.settings import Workflow

NIGHTLY = Path(__file__).parents[1] / "workflows" / "nightly.yaml"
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
    work, rng, source = args.work, random.Random(args.seed), args.sets / "retrieval" / "cranfield"
    data = read_retrieval_set(source)
    write_gate_set(source, work / "gate")
    waiting = rng.sample(range(len(data.documents)), len(data.documents))
    sections = {"tune": {}, "embed": {}, "nightly": {"retrieval": str(work / "gate")}}
    clean, index, cursor, table = {}, {}, None, {}

    def quality(folder):
        model = api.load(folder)
        vectors = model.encode_documents(data.documents), model.encode(data.queries)
        scores = per_query(cosine_scorer(*vectors), data)[:, 0]
        return {"gate's": scores[::2].mean(), "others": scores[1::2].mean(), "all": scores.mean()}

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
        table[f"night {night + 1}"] = quality(work / "nightly/vectors") | {
            "promoted": str(gate["promoted"]),
            "kept out": gate["kept_out"],
            "index equal": str(index == {row["id"]: row for row in rows}),
        }
    run(work / "scratch", work / "in" / "clean.jsonl", tune={})
    print_table(table | {"from scratch": quality(work / "scratch/cbow-tuned")})


def cost(args, lines, copies):
    """Copies of en.txt that differ in each line. The last 5% arrive on the second night."""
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


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cost", type=int, nargs="+", help="time a night on these copies instead")
    args = parser.parse_args()
    args.work = args.work.absolute() / "nights"
    shutil.rmtree(args.work, ignore_errors=True)
    lines = (args.corpora / "en.txt").read_text().split("\n")
    if not args.cost:
        week(args, lines)
    for copies in args.cost or ():
        cost(args, lines, copies)


if __name__ == "__main__":
    main()
