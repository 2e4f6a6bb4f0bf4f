"""How well a model fits a corpus."""

from wordvec.corpus.corpus import Corpus
from wordvec.corpus.vocabulary import Vocabulary, count_vocabulary
from wordvec.models.embedder import Embedder

_MOST_SHARDS = 32


def corpus_fit(corpus: Corpus, model: Embedder) -> dict[str, float]:
    """The share of the corpus's words that the model has seen, and ELMo's held-out perplexity."""
    model.model.require_tokenizer(corpus.manifest.tokenizer)
    sample = slice(None, None, -(-len(corpus.shards) // _MOST_SHARDS))
    words = count_vocabulary(corpus, "word", "all", sample)
    known = model.pooling.words.find(words.table["word"]) >= 0
    result = {"known_words": float(words.counts[known].sum() / max(1, words.counts.sum()))}
    if model.model.has("softmax"):
        import torch

        from wordvec.elmo.perplexity import held_out_perplexity
        from wordvec.models.elmo_model import ElmoModel

        assert isinstance(model, ElmoModel)
        softmax = model.model.tensors("softmax")
        weight, types = torch.from_numpy(softmax["weight"]), Vocabulary.of_model(model.model)
        result |= held_out_perplexity(model.encoder, weight, softmax["counts"], types, corpus)
    return result
