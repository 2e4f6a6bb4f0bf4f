"""From Python, against gensim: training on lists of tokens, phrases, and `most_similar`."""

import json
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models import Word2Vec
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

import wordvec as api
from benchmarks.harness import THREADS, arguments, print_table, timed, wordvec
from benchmarks.neighbours import token_lists
from wordvec.cbow.collocations import learn_phrases
from wordvec.cbow.formats import Vectors, write_vectors_file
from wordvec.cbow.settings import CbowSettings
from wordvec.corpus.memory import EXACT_TOKENS, corpus_of, write_shards
from wordvec.corpus.vocabulary import count_vocabulary

WORDS, QUERIES = 1_000_000, 200
IN_A_NEW_PROCESS = """
import json, sys, time
lists = json.load(sys.stdin)
began = time.perf_counter()
import wordvec
wordvec.train_cbow(lists, progress=False)
print(time.perf_counter() - began)
"""


def compared(ours, theirs):
    return {"wordvec, s": ours, "gensim, s": theirs, "ratio": theirs / ours}


def small_training(lists):
    short = [tokens for tokens in lists[::50] if 3 <= len(tokens) <= 15][:3000]
    command = [sys.executable, "-c", IN_A_NEW_PROCESS]
    api.train_cbow(short, progress=False)  # compiles
    again = timed(partial(api.train_cbow, short, progress=False))
    first = float(subprocess.check_output(command, input=json.dumps(short), text=True))
    return {
        "3,000 short lists": {"wordvec, s": again},
        "The same in a new process, with its imports": {"wordvec, s": first},
    }


def phrases_of(lists):
    with TemporaryDirectory() as folder:
        shards = write_shards(Path(folder), lists, EXACT_TOKENS, are_texts=False)
        corpus = corpus_of(Path(folder), shards, EXACT_TOKENS)
        return learn_phrases(corpus, count_vocabulary(corpus, "word"), CbowSettings(), None)


def most_similar(vectors, work):
    """The trained vectors, repeated with noise until they are a million."""
    rng = np.random.default_rng(0)
    values = np.resize(vectors, (WORDS, vectors.shape[1]))
    values += rng.normal(0, values.std(), values.shape).astype(np.float32)
    words = [f"w{number}" for number in range(WORDS)]
    write_vectors_file(work / "million.bin", Vectors(words, values), "word2vec-binary")
    wordvec("import", work / "million.bin", "--out", work / "million")
    ours = api.load(work / "million")
    asked = rng.choice(words, QUERIES).tolist()
    seconds = [
        [timed(partial(model.most_similar, word)) for word in asked]
        for model in (ours, ours.to_gensim())
    ]
    return {
        "most_similar, the median": compared(*map(statistics.median, seconds)),
        f"most_similar, the first {QUERIES} in all": compared(*map(sum, seconds)),
    }


def main():
    args = arguments(__doc__).parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    lists, models = token_lists(args.corpora / "en.txt"), []
    table = small_training(lists)
    table["en.txt, 5 epochs"] = compared(
        timed(lambda: models.append(api.train_cbow(lists, progress=False))),
        timed(partial(Word2Vec, lists, alpha=0.05, workers=THREADS)),
    )
    table["Learning phrases"] = compared(
        timed(partial(phrases_of, lists)),
        timed(lambda: Phrases(lists, connector_words=ENGLISH_CONNECTOR_WORDS).freeze()),
    )
    print_table(table | most_similar(models[0].vectors, args.work))


if __name__ == "__main__":
    main()
