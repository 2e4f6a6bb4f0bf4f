"""What every loaded model can do: turn texts into vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_hexdigest

from wordvec.cbow.vectors import unit_length
from wordvec.corpus.corpus import Corpus
from wordvec.corpus.windows import Windows
from wordvec.models.pooling import ROLES, Pooling
from wordvec.models.units import Units, batches
from wordvec.storage.files import key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.storage.paths import locate
from wordvec.text.tokenizer import Tokenizer


def window_sums(windows: Windows, type_vectors: np.ndarray) -> np.ndarray:
    """For each window, the sum of its tokens' rows, added in the tokens' order."""
    ones = np.ones(len(windows.tokens), np.float32)
    return (
        csr_array((ones, windows.tokens, windows.bounds), (len(windows), len(type_vectors)))
        @ type_vectors
    )


class Embedder(ABC):
    reads_sentences: bool
    batch_characters = 1 << 20

    def __init__(self, model: ModelFolder, pooling: Pooling) -> None:
        self.model, self.pooling = model, pooling
        self.tokenizer = Tokenizer(model.manifest.tokenizer)

    @property
    def dim(self) -> int:
        """The length of the vectors that `encode` gives."""
        return self.pooling.centre.shape[1]

    def tokenize(self, text: str) -> list[str]:
        return self.tokenizer.split(text)

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """float32 (texts, dim), of unit length. A text with nothing to embed gives zeros."""
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts; for one text, use encode([text])[0]")
        texts = list(texts)
        vectors = np.empty((len(texts), self.dim), np.float32)
        for batch in batches(texts, self.batch_characters):
            units = Units.cut(
                texts[batch], self.tokenizer, "document", sentences=self.reads_sentences
            )
            vectors[batch] = self.embed(units)
        return vectors

    def embed(self, units: Units) -> np.ndarray:
        return unit_length(self._sums(units.tokens.types, units.windows))

    @abstractmethod
    def _sums(self, types: list[str], windows: Windows) -> np.ndarray:
        """Each window's vector before it is scaled; see `pooling.py`."""

    @abstractmethod
    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each list of tokens, float32 (layers, tokens, dim)."""

    @abstractmethod
    def word_vectors(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's vector outside any context, and whether the model has one."""

    def fitted_pooling(self, corpus: Corpus) -> Pooling:
        """The pooling that suits the corpus which the model was trained on."""
        return self.pooling

    def write(self, folder: Path) -> ModelFolder:
        """Put the files of this model, with its present pooling, into a folder."""
        pooling = self.pooling
        turned: str | bool = False
        if pooling.projection is not None:
            turned = xxh3_64_hexdigest(pooling.projection.tobytes())
        key = key_of(self.model.manifest.id, pooling.mix.tolist(), turned, pooling.table is None)
        files = self.model.share_files(folder, without=ROLES) | pooling.write(folder, key)
        manifest = self.model.manifest.model_copy(update={"inputs": key, "files": files})
        return ModelFolder(folder, manifest).identified()

    def save(self, path: str | Path) -> None:
        """Store the model as a folder that `wordvec.load` and every command accept."""
        with writing(locate(path), ModelManifest) as output:
            self.model = self.write(output.folder)
            output.commit(self.model.manifest)
