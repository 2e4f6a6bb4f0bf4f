"""`tiny` within a time budget: its probes, and `embed` against the bare encoder."""

import shutil
from functools import partial

import wordvec as api
from benchmarks.harness import arguments, once, print_table, timed, wordvec

EMBEDDED_BYTES = 30_000_000


def main():
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, nargs=2, default=[10, 1], metavar=("EN", "ZH"))
    args = parser.parse_args()
    data, work = args.corpora, args.work
    tests = {
        "en": [
            *("--tagging", data / "conll2000_train.tsv", data / "conll2000_test.tsv"),
            *("--senses", data / "senseval.jsonl"),
            *("--wic", args.sets / "wic/mclwic_en_dev.jsonl.gz"),
        ],
        "zh": ["--wic", args.sets / "wic/mclwic_zh_dev.jsonl.gz"],
    }
    for (language, flags), minutes in zip(tests.items(), args.minutes, strict=True):
        corpus, model = work / f"{language}-corpus", work / f"{language}-elmo"
        wordvec("prepare", data / f"{language}.txt", "--out", corpus)
        trained = wordvec("train", "elmo", corpus, "--out", model, "--max-minutes", minutes)
        print_table({language: {"tokens/s": trained["tokens_per_second"]} | trained["metrics"]})
        report = once(work, trained["model_id"], partial(wordvec, "evaluate", model, *flags))
        print_table(report["results"])

    text = (data / "en.txt").read_text()[:EMBEDDED_BYTES].rpartition("\n")[0]
    (source := work / "embedded.txt").write_text(text)
    shutil.rmtree(work / "vectors", ignore_errors=True)
    job = wordvec("embed", work / "en-elmo", source, "--out", work / "vectors")["wall"]
    bare = timed(partial(api.load(work / "en-elmo").encode, text.split("\n")))
    print_table({"embed": {"job s": job, "encode s": bare, "% of its speed": 100 * bare / job}})


if __name__ == "__main__":
    main()
