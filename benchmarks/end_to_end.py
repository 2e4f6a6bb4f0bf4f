"""From raw text to stored results, start-up included, against gensim scripts on all cores."""

import json
import shutil
from itertools import islice
from multiprocessing import Pool

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import THREADS, arguments, print_table, timed, wordvec
from benchmarks.nights import write_million

DOCUMENTS = 1_000_000
_vectors = None


def _tokenized(lines):
    from gensim.utils import simple_preprocess

    return "".join(" ".join(simple_preprocess(line)) + "\n" for line in lines)


def _blocks(path):
    with path.open() as lines:
        yield from iter(lambda: list(islice(lines, 20_000)), [])


def gensim_train(text, work):
    from gensim.models import Word2Vec

    with Pool(THREADS) as pool, (work / "gensim-tokens.txt").open("w") as out:
        out.writelines(pool.imap(_tokenized, _blocks(text)))
    model = Word2Vec(corpus_file=out.name, alpha=0.05, epochs=5, workers=THREADS)
    model.wv.save(str(work / "gensim.kv"))


def _load(path):
    from gensim.models import KeyedVectors

    global _vectors
    _vectors = KeyedVectors.load(str(path))


def _embed_block(work):
    from gensim.utils import simple_preprocess

    path, lines = work
    rows = [(row["id"], simple_preprocess(row["text"])) for row in map(json.loads, lines)]
    rows = [(id_, words) for id_, words in rows if words]
    means = np.stack([_vectors.get_mean_vector(words, post_normalize=True) for _, words in rows])
    embedding = pa.FixedSizeListArray.from_arrays(means.ravel(), means.shape[1])
    table = pa.table({"id": [id_ for id_, _ in rows], "embedding": embedding})
    pq.write_table(table, path, use_dictionary=False, compression="none")


def gensim_embed(source, work):
    with Pool(THREADS, _load, [work / "gensim.kv"]) as pool:
        blocks = ((work / f"gensim-{n}.parquet", b) for n, b in enumerate(_blocks(source)))
        list(pool.imap_unordered(_embed_block, blocks))


def compared(ours, theirs):
    return {"wordvec s": ours, "gensim s": theirs, "ratio": theirs / ours}


def main():
    args = arguments(__doc__).parse_args()
    work, text = args.work, args.corpora / "en.txt"
    shutil.rmtree(runs := work / "runs", ignore_errors=True)
    runs.mkdir(parents=True)
    (workflow := work / "cbow.yaml").write_text("cbow: {dim: 100, window: 5, epochs: 5}")
    run = wordvec("run", workflow, f"input={text}", f"workdir={runs}")
    print_table({stage["stage"]: {"s": stage["seconds"]} for stage in run["stages"]})
    table = {"text to word vectors": compared(run["wall"], timed(lambda: gensim_train(text, work)))}

    write_million(text, source := work / "documents.jsonl")
    first = wordvec("embed", runs / "cbow", source, "--out", runs / "vectors")
    table["embed a million"] = compared(first["wall"], timed(lambda: gensim_embed(source, work)))
    print_table(table)


if __name__ == "__main__":
    main()
