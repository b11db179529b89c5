"""What the classical models share: the bag of words, explanations and limits."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.utils import check_random_state

from graphhc.errors import InputError
from graphhc.estimators.base import Examples, HierarchicalClassifier
from graphhc.estimators.classical.counting import Analyser, Bags, TermCounter
from graphhc.estimators.classical.sampling import resample
from graphhc.estimators.registry import check_known
from graphhc.hierarchy import Hierarchy
from graphhc.storage import Arrays, flatten, unflatten
from graphhc.text.tokenizer import Text, Tokenizer, tokens_of
from graphhc.training.imbalance import POWERS, SAMPLING, Balance

_EXPLAINED_TERMS = 300
_MAX_LABELS = 2000
_MAX_CELLS = 50_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class BagOfWordsClassifier(HierarchicalClassifier):
    """A model over term counts. See ``HierarchicalClassifier`` for the first parameters.

    Once the held-out share has tuned the decoder, the model is fitted again on all the data.

    Args:
        tokenizer: A function from a text to its tokens.
        word_pairs: Also count neighbouring words. ``None``: for short texts and unspaced scripts.
        min_count: Drop terms that occur fewer times than this.
        min_documents: Drop terms that occur in fewer documents than this.
        max_documents: Drop terms that occur in a larger share of the documents than this.
        stop_words: ``"english"`` (scikit-learn's list) or a list of words.
        stemming: The language of a Snowball stemmer, such as ``"english"`` or ``"porter"``.
        imbalance: ``oversample``, ``undersample``, ``weighted`` or ``smote`` resamples the
            training rows, once their terms have been counted.
        imbalance_power: 0 removes the imbalance, and 1 leaves it. ``None`` is the method's own.
        minority: The minority labels. ``None`` finds them by their counts.
    """

    hierarchy: Hierarchy | None = None
    validation_fraction: float = 0.1
    decoding: str = "auto"
    threshold: float | None = None
    top_k: int | None = None
    random_state: int | None = None
    verbose: bool = False
    tokenizer: Tokenizer | None = None
    word_pairs: bool | None = None
    min_count: int = 1
    min_documents: int = 1
    max_documents: float = 1.0
    stop_words: str | Collection[str] | None = None
    stemming: str | None = None
    imbalance: str = "none"
    imbalance_power: float | None = None
    minority: Any = None

    _dense_targets: ClassVar[bool] = False
    """Set by a model that works on a table of all documents by all labels."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the term of each column of ``transform``."""
        self._check_fitted()
        return np.array([self.vocabulary_.term(i) for i in range(len(self.vocabulary_))], object)

    def _fit(self, train: Examples, valid: Examples, checkpoint: Path | None) -> None:
        self.balance_ = self._balance(self.hierarchy_, self.label_counts_, self.minority)
        labels = np.count_nonzero(self.label_counts_)
        documents = round(self.balance_.rates(train.targets).sum())
        if self._dense_targets and (labels > _MAX_LABELS or labels * documents > _MAX_CELLS):
            raise InputError(
                f"this model handles up to {_MAX_LABELS:,} labels and {_MAX_CELLS:,} "
                f"document-label pairs, and the data has {labels:,} labels and {documents:,} "
                "documents; use per-parent or graphhc"
            )
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._learn(*self._sample(train))
        if valid.targets.nnz:
            self._tune(self._bags(valid.texts), valid.targets)

    def _refit(self, everything: Examples) -> None:
        self._learn(*self._sample(everything), again=True)

    def _balance(self, hierarchy: Hierarchy, counts: np.ndarray, minority: Any) -> Balance:
        if self.imbalance in [name for name in POWERS if name not in ("none", *SAMPLING)]:
            raise InputError(
                f"imbalance={self.imbalance} needs a neural model; "
                f"this one takes {', '.join(SAMPLING)}"
            )
        return Balance.plan(hierarchy, counts, self.imbalance, self.imbalance_power, minority)

    def _sample(self, examples: Examples) -> tuple[Bags, csr_array]:
        bags = self._read_anew(examples.texts)
        return resample(bags, examples.targets, self.balance_, self.seed_)

    def _check_parameters(self) -> None:
        check_counts(min_count=self.min_count, min_documents=self.min_documents)
        check_positive(at_most=1, max_documents=self.max_documents)
        if self.word_pairs not in (None, True, False):
            raise InputError(f"word_pairs must be true, false or null, not {self.word_pairs!r}")

    def _analyser(self) -> Analyser:
        stop_words: Collection[str] = ()
        if isinstance(self.stop_words, Collection) and not isinstance(self.stop_words, str):
            listed = [str(word) for word in self.stop_words]
            split = (tokens[0] for tokens in tokens_of(listed, self.tokenizer) if len(tokens) == 1)
            stop_words = {*listed, *split}  # "The" as the tokenizer would write it, too
        elif self.stop_words is not None:
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            check_known(self.stop_words, ["english"], "stop word list")
            stop_words = ENGLISH_STOP_WORDS
        if self.stemming is not None:
            import snowballstemmer

            check_known(self.stemming, snowballstemmer.algorithms(), "stemming language")
        return Analyser(self.tokenizer, stop_words, self.stemming)

    def _read_anew(self, texts: list[Text]) -> Bags:
        self.analyser_ = self._analyser()
        self.vocabulary_ = TermCounter([], np.zeros(0, np.int64), np.zeros(0, np.float32))
        return self._read_more(texts, self.word_pairs)

    def _read_more(self, texts: list[Text], pairs: bool | None) -> Bags:
        limits = self.min_count, self.min_documents, self.max_documents
        self.vocabulary_, bags = self.vocabulary_.grow(self.analyser_(texts), pairs, *limits)
        if not len(self.vocabulary_):
            raise InputError(
                "the training texts have no word left to learn from; check the texts, and "
                "min_count, min_documents, max_documents and stop_words"
            )
        return bags

    def _bags(self, texts: list[Text]) -> Bags:
        return self.vocabulary_.count(self.analyser_(texts))

    def _scores(self, texts: list[Text]) -> csr_array:
        return self._score_bags(self._bags(texts))

    def _transform(self, texts: list[Text]) -> csr_array:
        return self._bags(texts).tfidf

    def _explain(self, text: Text, columns: np.ndarray) -> list[list[tuple[str, float]]]:
        """Weigh a term by the mean of the score it gains alone and the score lost without it."""
        bag = self._bags([text])
        chosen = np.argsort(-bag.tfidf.data, kind="stable")[:_EXPLAINED_TERMS]
        terms, n = bag.counts.indices[chosen], len(chosen)
        shape = (n + 1, len(self.vocabulary_))  # the last row is the empty text
        alone = csr_array((bag.counts.data[chosen], (np.arange(n), terms)), shape)
        without = bag.counts[np.zeros(n + 1, int)] - alone
        scores = self._score_bags(Bags(vstack([alone, without], format="csr"), bag.idf))
        gained, left = np.split(scores[:, columns].toarray(), 2)
        weights = (gained[:-1] - gained[-1] + left[-1] - left[:-1]) / 2
        names = list(map(self.vocabulary_.term, terms))
        return [[p for p in zip(names, row, strict=True) if p[1] > 0] for row in weights.T.tolist()]

    def _state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"terms": self.vocabulary_.keys, "idf": self.vocabulary_.idf}
        learnt = flatten(self._learnt(), arrays)
        return {"words": self.vocabulary_.words, "seed": self.seed_, "learnt": learnt}, arrays

    def _restore(self, meta: dict[str, Any], arrays: Arrays) -> None:
        self.analyser_, self.seed_ = self._analyser(), meta["seed"]
        self.vocabulary_ = TermCounter(meta["words"], arrays["terms"], arrays["idf"])
        self._take_back(unflatten(meta["learnt"], arrays))

    @abstractmethod
    def _learn(self, bags: Bags, targets: csr_array, again: bool = False) -> None:
        """Learn from the training texts; ``again`` keeps what ``_tune`` chose."""

    def _tune(self, bags: Bags, targets: csr_array) -> None:
        """Choose settings on validation data. The default has none."""

    @abstractmethod
    def _score_bags(self, bags: Bags) -> csr_array:
        """Return ``[docs, L]`` probabilities."""

    @abstractmethod
    def _learnt(self) -> dict[str, Any]:
        """Return what was learnt, as nested lists and dicts of plain values and arrays."""

    @abstractmethod
    def _take_back(self, learnt: dict[str, Any]) -> None:
        """Restore what ``_learnt`` returned."""


def check_counts(**values: Any) -> None:
    """Refuse parameters that are not whole numbers from 1 up."""
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < 1:
            raise InputError(f"{name} must be a whole number of at least 1, not {value!r}")


def check_positive(at_most: float = np.inf, **values: Any) -> None:
    """Refuse parameters that are not numbers above 0."""
    for name, value in values.items():
        if not isinstance(value, Real) or not 0 < float(value) <= at_most:
            limit = f" and at most {at_most}" if at_most < np.inf else ""
            raise InputError(f"{name} must be a number above 0{limit}, not {value!r}")
