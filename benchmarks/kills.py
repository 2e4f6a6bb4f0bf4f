"""Kill a workflow's driver in each stage, start it again, and count the documents at the end."""

import shutil
import subprocess
import sys
import time

import wordvec as api
from benchmarks.harness import arguments, print_table, wordvec

SIGNS = {
    "prepare": "corpus/shards/task-*",
    "train": "cbow/checkpoint-*",
    "tune": "cbow-tuned/checkpoint-*",
    "register": "mlflow.db",
    "embed": "vectors/work-*/task-*",
}
WORKFLOW = """
cbow: {epochs: 1, checkpoint_minutes: 0}
tune: {max_minutes: 0.05, checkpoint_minutes: 0}
embed: {}
"""


def main():
    args = arguments(__doc__).parse_args()
    shutil.rmtree(work := args.work / "kills", ignore_errors=True)
    work.mkdir(parents=True)
    (work / "workflow.yaml").write_text(WORKFLOW)
    words = ["run", work / "workflow.yaml", f"input={args.corpora / 'en.txt'}", f"workdir={work}"]
    for stage, sign in SIGNS.items():
        driver = subprocess.Popen([sys.executable, "-m", "wordvec", *words])
        while not any(work.glob(sign)):
            assert driver.poll() is None, f"the run ended before {stage}"
            time.sleep(0.02)
        driver.kill()
        driver.wait()
    embed = wordvec(*words)["stages"][-1]
    ids = api.read_vectors(work / "vectors").to_table(["id"])["id"]
    counts = {name: embed[name] for name in ("input_rows", "rejected", "repeats")}
    print_table({embed["model"]: counts | {"rows": len(ids), "distinct ids": len(ids.unique())}})


if __name__ == "__main__":
    main()
