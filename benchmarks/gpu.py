"""Check and time every GPU path through the commands, beside this machine's CPUs.

The text is made up, so nothing is downloaded. `--text` takes a real one, a document a line.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

import wordvec as api
from benchmarks.harness import Row, print_table, timed, wordvec
from wordvec.models.gpu_trial import gpu_fault, kernel_errors

TOKENS, WORDS, TOPICS, COMMON_WORDS = 20_000_000, 200_000, 100, 200
SENTENCES_A_DOCUMENT = 8
ELMO_MINUTES = 0.3


def write_text(path: Path) -> None:
    """Words by Zipf's law. A document's rarer words come from one topic."""
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("a"), ord("z") + 1, (WORDS, 12), np.uint8)
    lengths = 2 + np.log10(np.arange(1, WORDS + 1)).astype(int) + rng.integers(0, 4, WORDS)
    words = [row[:length].tobytes().decode() for row, length in zip(letters, lengths, strict=True)]
    sizes = 1 + rng.lognormal(2.9, 0.6, TOKENS // 22).astype(np.int32)
    topics = rng.integers(TOPICS, size=len(sizes)).repeat(SENTENCES_A_DOCUMENT)[: len(sizes)]
    ranks = (WORDS ** rng.random(sizes.sum())).astype(np.int64)
    of_the_topic = ranks - ranks % TOPICS + topics.repeat(sizes)
    tokens = pa.array(words).take(np.where(ranks < COMMON_WORDS, ranks, of_the_topic))
    joined = pc.binary_join(pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), tokens), " ")
    sentences = [sentence + "." for sentence in pc.utf8_capitalize(joined).to_pylist()]
    with path.open("w") as file:
        for first in range(0, len(sentences), SENTENCES_A_DOCUMENT):
            print(*sentences[first : first + SENTENCES_A_DOCUMENT], file=file)


def cbow(work: Path) -> dict[str, Row]:
    """Speed over many epochs; the loss after five, to compare with the CPU's."""
    table = {}
    for device, epochs in (("cuda", 50), ("cuda", 5), ("cpu", 5)):
        flags = ["--out", work / f"cbow-{device}-{epochs}", "--epochs", epochs, "--device", device]
        run = wordvec("train", "cbow", work / "corpus", *flags)
        table[f"train cbow, {device}, {epochs} epochs"] = {
            "a second": run["metrics"]["words_per_second"],
            "loss": run["loss"],
            "command s": run["wall"],
        }
    return table


def tune(work: Path) -> dict[str, Row]:
    table = {}
    for device in ("cuda", "cpu"):
        flags = ["--out", work / f"tuned-{device}", "--device", device]
        run = wordvec("tune", work / "cbow-cpu-5", work / "corpus", *flags)
        table[f"tune, {device}"] = {"loss": run["loss"], "command s": run["wall"]}
    return table


def elmo(work: Path, text: Path) -> dict[str, Row]:
    flags = ["--size", "original", "--max-minutes", ELMO_MINUTES, "--device", "cuda"]
    trained = wordvec("train", "elmo", work / "corpus", "--out", work / "elmo", *flags)
    embedded = wordvec("embed", work / "elmo", text, "--out", work / "vectors", "--device", "cuda")

    model, texts = api.load(work / "elmo", device="cuda"), text.read_text().splitlines()
    tokens = len(model.tokenizer.tokenize(texts).ids)
    sample = [text for text in texts[:200] if text.strip()][:20]
    cosines = (model.encode(sample) * api.load(work / "elmo", device="cpu").encode(sample)).sum(1)
    assert cosines.min() > 0.999, f"the GPU's vectors differ from the CPU's: {cosines}"
    queries = [" ".join(text.split()[:8]) for text in sample]
    return {
        "train elmo original": {
            "a second": trained["tokens_per_second"],
            "loss": trained["loss"],
            "command s": trained["wall"],
        },
        "encode": {"a second": tokens / timed(partial(model.encode, texts))},
        "encode, single queries": {
            "a second": len(queries) / timed(lambda: [model.encode([query]) for query in queries])
        },
        "embed": {"a second": tokens / embedded["wall"], "command s": embedded["wall"]},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path)
    args = parser.parse_args()
    if fault := gpu_fault():
        parser.exit(2, f"the GPU cannot be used: {fault}.\n")
    print_table({torch.cuda.get_device_name(): kernel_errors()})
    with TemporaryDirectory() as name:
        work = Path(name)
        text = args.text or work / "text.txt"
        if not args.text:
            write_text(text)
        wordvec("prepare", text, "--out", work / "corpus")
        for measure in (cbow, tune, partial(elmo, text=text)):
            print_table(measure(work))


if __name__ == "__main__":
    main()
