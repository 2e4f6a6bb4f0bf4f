"""The likeliest centre words of a context, from a model's raw tables.

Negative sampling learns the log of how much likelier a word is in a context than as noise, in text
whose frequent words were thinned out. Both are undone here:

    cbow:       p(word | context)  ~  exp(mean of in(c) . out(word)) * noise(word) / keep(word)
    skip-gram:  p(word | context)  ~  exp(in(word) . mean of out(c)) * count(word)
    softmax:    p(word | context)  ~  exp(mean of in(c) . out(word) + bias(word))
"""

import numpy as np
import pyarrow as pa

from wordvec.cbow.settings import CbowSettings
from wordvec.cbow.tables import Tables
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import UserError
from wordvec.storage.model_folder import ModelFolder


class CentreWords:
    def __init__(self, model: ModelFolder, words: Vocabulary) -> None:
        training = model.manifest.training
        if training is None or not model.has("weights"):
            raise UserError("imported vectors lack the output weights that predict needs.")
        given = {k: v for k, v in training.settings.items() if k in CbowSettings.model_fields}
        settings, weights = CbowSettings.parse(given), model.tensors("weights")
        ever_seen = words.table.select(["word", "count"]).append_column(
            "recent", pa.array(words.counts)
        )
        tables = Tables(Vocabulary(ever_seen), Vocabulary.of_model(model, "grams"), settings)
        self._contexts, self._centres = tables.word_inputs(weights), weights["output"]
        if settings.objective == "softmax":
            self._bias = weights["bias"]
        elif settings.architecture == "skipgram":
            self._contexts, self._centres = self._centres, self._contexts
            self._bias = np.log(words.counts)
        else:
            self._bias = np.log(tables.noise_chances / tables.keep)

    def chances(self, context_rows: np.ndarray) -> np.ndarray:
        """Of every word."""
        logits = self._centres @ self._contexts[context_rows].mean(0) + self._bias
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())
