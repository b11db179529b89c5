"""Texts to sparse term counts and TF-IDF."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count, repeat

import numpy as np
from scipy.sparse import csr_array

from graphhc import ragged
from graphhc.estimators.classical.matrices import select, unit_rows, with_data
from graphhc.text.tokenizer import Text, Tokenizer, tokens_of
from graphhc.text.vocabulary import inverse_frequency

_PAIR = 2**32  # the key of a word is its number w; of a pair, (w + 1) * _PAIR + the next word's


class Analyser:
    """Splits texts into words, without stop words and stemmed if asked."""

    def __init__(
        self, tokenizer: Tokenizer | None, stop_words: Iterable[str], stemming: str | None
    ):
        self.tokenizer, self.stop_words, self.stemming = tokenizer, set(stop_words), stemming

    def __call__(self, texts: Iterable[Text]) -> Iterable[Sequence[str]]:
        words: Iterable[Sequence[str]] = tokens_of(texts, self.tokenizer)
        if self.stop_words:
            words = ([word for word in text if word not in self.stop_words] for text in words)
        if self.stemming:
            import snowballstemmer

            stem = lru_cache(None)(snowballstemmer.stemmer(self.stemming).stemWord)
            words = (list(map(stem, text)) for text in words)
        return words


@dataclass
class Bags:
    """Documents by terms, in both weightings."""

    counts: csr_array
    idf: np.ndarray

    def __len__(self) -> int:
        return self.counts.shape[0]

    @cached_property
    def tfidf(self) -> csr_array:
        """(1 + log count) * idf, in rows of unit length."""
        weights = (1 + np.log(self.counts.data)) * self.idf[self.counts.indices]
        return unit_rows(with_data(self.counts, weights))

    @cached_property
    def presence(self) -> csr_array:
        """1 where a term occurs."""
        return with_data(self.counts, np.ones_like(self.counts.data))


class TermCounter:
    """The terms that are counted: words and, optionally, pairs of neighbouring words."""

    def __init__(self, words: Sequence[str], keys: np.ndarray, idf: np.ndarray):
        self.words, self.keys, self.idf = list(words), keys, idf
        self._numbers = {word: number for number, word in enumerate(words)}
        words_at, pairs_at = np.flatnonzero(keys < _PAIR), np.flatnonzero(keys >= _PAIR)
        self._word_columns = np.full(len(words) + 1, -1)  # the last is for the unknown word, -1
        self._word_columns[keys[words_at]] = words_at
        self._pair_columns = pairs_at[keys[pairs_at].argsort()]
        self._pair_keys = keys[self._pair_columns]

    def __len__(self) -> int:
        return len(self.keys)

    def term(self, column: int) -> str:
        """The word, or the two words, of a column."""
        first, last = divmod(int(self.keys[column]), _PAIR)
        return f"{self.words[first - 1]} {self.words[last]}" if first else self.words[last]

    @property
    def has_pairs(self) -> bool:
        return len(self._pair_keys) > 0

    def count(self, texts: Iterable[Sequence[str]]) -> Bags:
        """Count the known terms of each text."""
        numbered = (map(self._numbers.get, text, repeat(-1)) for text in texts)
        flat, rows, documents = _flatten(numbered)
        columns = self._word_columns[flat]
        if self.has_pairs:
            pair_rows, keys = _pairs(flat, rows)
            found = ragged.find(self._pair_keys, keys)
            pair_columns = np.where(found >= 0, self._pair_columns[found], -1)
            rows, columns = np.append(rows, pair_rows), np.append(columns, pair_columns)
        known = columns >= 0
        return Bags(_counts(rows[known], columns[known], (documents, len(self))), self.idf)

    def grow(
        self,
        texts: Iterable[Sequence[str]],
        pairs: bool | None,
        min_count: int,
        min_documents: int,
        max_documents: float,
    ) -> tuple[TermCounter, Bags]:
        """Return a counter with these texts' terms after the present ones, and their counts.

        A pair must also occur in two documents. ``pairs=None`` takes pairs where they pay for
        their cost: in short texts, and in scripts whose tokens are single characters.
        """
        numbers: dict[str, int] = defaultdict(count(len(self.words)).__next__, self._numbers)
        flat, rows, documents = _flatten(map(numbers.__getitem__, text) for text in texts)
        if pairs is None:
            single = np.array([len(word) == 1 and not word.isascii() for word in numbers], bool)
            short = np.median(np.bincount(rows, minlength=documents)) <= 50
            pairs = bool(short or 2 * single[flat].sum() > len(flat))
        keys, columns = np.arange(len(numbers)), flat
        if pairs:
            pair_rows, pair_keys = _pairs(flat, rows)
            pair_keys, which = np.unique(pair_keys, return_inverse=True)
            rows, columns = np.append(rows, pair_rows), np.append(columns, which + len(keys))
            keys = np.append(keys, pair_keys)
        counts = _counts(rows, columns, (documents, len(keys)))
        spread = np.bincount(counts.indices, minlength=len(keys))
        new = (spread >= np.maximum(min_documents, 1 + (keys >= _PAIR))) & ~np.isin(keys, self.keys)
        new &= (counts.sum(axis=0) >= min_count) & (spread <= max_documents * documents)
        idf = inverse_frequency(spread[new], documents)
        grown = TermCounter(
            list(numbers), np.append(self.keys, keys[new]), np.append(self.idf, idf)
        )
        _, before, after = np.intersect1d(keys, grown.keys, True, return_indices=True)
        counts = select(counts, before)
        moved = (counts.data, after.astype(np.int32)[counts.indices], counts.indptr)
        return grown, Bags(csr_array(moved, (documents, len(grown))).sorted_indices(), grown.idf)


def _flatten(texts: Iterable[Iterable[int]]) -> tuple[np.ndarray, np.ndarray, int]:
    """Every word's number and row, and the number of rows."""
    flat: list[int] = []
    ends = [0]
    for text in texts:
        flat += text
        ends.append(len(flat))
    rows = np.arange(len(ends) - 1, dtype=np.int32).repeat(np.diff(ends))
    return np.fromiter(flat, np.int64, len(flat)), rows, len(ends) - 1


def _pairs(flat: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and key of every pair of neighbours. An unknown word, -1, makes no pair."""
    first = np.flatnonzero((rows[:-1] == rows[1:]) & (flat[:-1] >= 0) & (flat[1:] >= 0))
    return rows[first], (flat[first] + 1) * _PAIR + flat[first + 1]


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns.astype(np.int32))), shape)
