"""Word vectors: pretrained, trained on the corpus, or read from a file."""

import os
import warnings
from functools import cached_property
from importlib.metadata import distribution
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
import tokenizers
from scipy.sparse import csr_array

from graphhc import ragged
from graphhc.errors import InputError
from graphhc.text.vector_files import read_vectors
from graphhc.text.vocabulary import Tokens, Vocabulary


class WordVectors:
    """Gives any word a vector; one that the source does not know gets zeros.

    Args:
        table: A row for each word of ``words``, or for each word piece of ``splitter``.
        splitter: A Hugging Face tokenizer, as JSON. A word is then the sum of its pieces, so no
            word is unknown.
    """

    def __init__(self, table: np.ndarray, words: list[str] | None = None, splitter: str = ""):
        self.table, self.words, self.splitter = table, words or [], splitter

    @classmethod
    def named(
        cls, source: str | os.PathLike, vocabulary: Vocabulary, corpus: Tokens, seed: int
    ) -> Self:
        """Return the vectors for ``"pretrained"``, ``"word2vec"`` or the path of a file."""
        if source == "pretrained":
            return cls.pretrained()
        if source == "word2vec":
            return cls.word2vec(vocabulary, corpus, seed)
        vectors = cls.read(Path(str(source)))
        found = np.count_nonzero(vectors(vocabulary.words), axis=1) > 0
        if not found.any():
            raise InputError(f"{source}: has a vector for none of the {len(found):,} words in use")
        warnings.warn(
            f"{source}: has vectors for {found.sum():,} of {len(found):,} words, "
            f"{found[corpus.ids].mean():.1%} of the text",
            stacklevel=2,
        )
        return vectors

    @classmethod
    def pretrained(cls) -> Self:
        """WordLlama's 256-wide English vectors, which its wheel installs."""
        # The files are read directly, because importing wordllama reconfigures logging.
        folder = Path(str(distribution("wordllama").locate_file("wordllama")))
        weights = safetensors.numpy.load_file(folder / "weights/l2_supercat_256.safetensors")
        splitter = (folder / "tokenizers/l2_supercat_tokenizer_config.json").read_text("utf-8")
        return cls(weights["embedding.weight"], splitter=splitter)

    @classmethod
    def word2vec(cls, vocabulary: Vocabulary, corpus: Tokens, seed: int, width: int = 128) -> Self:
        """Train skip-gram vectors, with one worker so that a seed repeats."""
        from gensim.models import Word2Vec

        words = vocabulary.spell(corpus.ids, corpus)
        longest = 10_000  # gensim ignores the rest of a longer sentence
        sentences = [
            words[at : min(at + longest, end)]
            for start, end in pairwise(corpus.offsets.tolist())
            for at in range(start, end, longest)
        ]
        if not sentences:
            return cls(np.zeros((0, width), np.float32))
        epochs = int(np.clip(3e6 / len(words), 2, 20))
        model = Word2Vec(
            sentences, vector_size=width, min_count=1, sg=1, epochs=epochs, workers=1, seed=seed
        )
        return cls(model.wv.vectors, model.wv.index_to_key)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a word2vec, fastText or GloVe file."""
        if not path.is_file():
            raise InputError(
                f"vectors must be 'pretrained', 'word2vec' or a file, and there is no file {path}"
            )
        return cls(*read_vectors(path))

    def __call__(self, words: list[str]) -> np.ndarray:
        """Return ``[words, width]`` float32 vectors."""
        if not words:
            return np.zeros((0, self.table.shape[1]), np.float32)
        if self.splitter:
            split = self._splitter.encode_batch_fast(words, add_special_tokens=False)
            rows = [pieces.ids for pieces in split]
        else:
            rows = [[self._rows[word]] if word in self._rows else [] for word in words]
        used, columns = np.unique(np.fromiter(chain(*rows), np.int64), return_inverse=True)
        offsets = ragged.offsets_of(np.fromiter(map(len, rows), np.int64))
        ones = np.ones(len(columns), np.float32)
        sums = csr_array((ones, columns, offsets), shape=(len(words), len(used)))
        return sums @ self.table[used].astype(np.float32)

    def state(self) -> dict[str, Any]:
        """Return the arguments that rebuild these vectors."""
        return {"table": self.table, "words": self.words, "splitter": self.splitter}

    @cached_property
    def _splitter(self) -> tokenizers.Tokenizer:
        return tokenizers.Tokenizer.from_str(self.splitter)

    @cached_property
    def _rows(self) -> dict[str, int]:
        """Tokens are in lower case, so ``paris`` takes the row of ``Paris`` if it has none."""
        rows = list(enumerate(self.words))
        return {word.lower(): row for row, word in reversed(rows)} | {w: row for row, w in rows}
