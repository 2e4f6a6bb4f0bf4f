"""Related words among a word's ten nearest, against gensim on the same lists of tokens.

A pair is related if it is in the top 40% of a similarity set. Both of its words must occur 10
times; for "rare queries", the query 5 to 20 times.
"""

from collections import Counter
from functools import partial

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

import wordvec as api
from benchmarks.cbow import SIMILARITIES, judge
from benchmarks.harness import THREADS, arguments, averaged, once, print_table
from wordvec.evaluation.files import read_scored_pairs
from wordvec.evaluation.similarity import similarity_correlation
from wordvec.models.exchange import export_model
from wordvec.text.tokenizer import Tokenizer, fold

CORPORA = {"English, 1M": ("en", 15), "Chinese": ("zh", 1), "English, 15M": ("en", 1)}
"""Each one's language, and how many lines of the text stand for one that is used."""
PAIRS = {"en": list(SIMILARITIES.values()), "zh": ["zh_wordsim240", "zh_wordsim297"]}
RELATED_SHARE, GENSIM_MIN_COUNT = 0.4, 5


def token_lists(path, step=1):
    tokens = Tokenizer().tokenize(path.read_text().split("\n")[::step])
    words = np.array(list(map(fold, tokens.types)), object)[tokens.ids]
    return [list(filter(None, line)) for line in np.split(words, tokens.bounds[1:-1])]


def related_pairs(sets, language):
    pairs = set()
    for name in PAIRS[language]:
        scored = sorted(read_scored_pairs(sets / f"similarity/{name}.tsv"), key=lambda p: -p[2])
        best = scored[: int(RELATED_SHARE * len(scored))]
        pairs |= {(a.lower(), b.lower()) for a, b, _ in best if a.lower() != b.lower()}
    return sorted(pairs | {(b, a) for a, b in pairs})


def shares_found(most_similar, pairs, counts):
    """In %."""
    common = [(a, b) for a, b in pairs if min(counts[a], counts[b]) >= 10]
    rare = [(a, b) for a, b in pairs if 5 <= counts[a] <= 20 and counts[b] >= 5]
    near = {a: {word for word, _ in most_similar(a)} for a in {a for a, _ in common + rare}}
    return {
        name: 100 * np.mean([b in near[a] for a, b in some])
        for name, some in {"related": common, "rare queries": rare}.items()
    }


def word_tests(sets, language, vectors, counts):
    """On the words that gensim keeps too."""
    words = [word for word in vectors.index_to_key if counts[word] >= GENSIM_MIN_COUNT]
    if language == "en":
        return judge(sets, words, vectors[words])

    def look_up(asked):
        known = np.array([counts[word] >= GENSIM_MIN_COUNT for word in asked])
        return vectors[np.where(known, asked, words[0]).tolist()], known

    files = (read_scored_pairs(sets / f"similarity/{name}.tsv") for name in PAIRS[language])
    return {
        "WordSim": 100 * np.mean([similarity_correlation(f, look_up)["spearman"] for f in files])
    }


def gensim_vectors(lists, seed):
    epochs = 20 if sum(map(len, lists)) < 5_000_000 else 5
    return Word2Vec(lists, alpha=0.05, epochs=epochs, workers=THREADS, seed=seed).wv


def measure(args, name):
    language, step = CORPORA[name]
    lists = token_lists(args.corpora / f"{language}.txt", step)
    counts, pairs = (
        Counter(word for line in lists for word in line),
        related_pairs(args.sets, language),
    )

    def judged(vectors):
        found = shares_found(vectors.most_similar, pairs, counts)
        return found | word_tests(args.sets, language, vectors, counts)

    def theirs(seed):
        return judged(gensim_vectors(lists, seed))

    ours, exported = [], []
    for seed in range(args.seeds):
        model = api.train_cbow(lists, seed=seed, progress=False)
        ours.append(shares_found(model.most_similar, pairs, counts))
        (path := args.work / "export.bin").unlink(missing_ok=True)
        export_model(model.model, "word2vec-binary", path)
        exported.append(judged(KeyedVectors.load_word2vec_format(str(path), binary=True)))
    peer = (once(args.work, f"gensim {name} {s}", partial(theirs, s)) for s in range(args.seeds))
    return {
        f"{name}: gensim": averaged(peer),
        f"{name}: wordvec": averaged(ours),
        f"{name}: its export in gensim": averaged(exported),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in CORPORA:
        print_table(measure(args, name))


if __name__ == "__main__":
    main()
