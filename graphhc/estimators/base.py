"""The interface that every model shares."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, issparse, vstack
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from graphhc import storage
from graphhc.decoding import Decoded, Decoder, check_settings
from graphhc.errors import InputError
from graphhc.estimators.examples import (
    Examples,
    chunks,
    hold_out,
    training_examples,
    validation_examples,
)
from graphhc.estimators.hidden_tree import OnTree, fit_tree
from graphhc.estimators.registry import registered_path
from graphhc.estimators.saving import pack
from graphhc.hierarchy import Hierarchy
from graphhc.labels import Label
from graphhc.metrics import evaluate
from graphhc.text.checks import as_texts
from graphhc.text.tokenizer import Text, first_words
from graphhc.training.label_tree import LabelTree

__all__ = ["Examples", "HierarchicalClassifier"]


class HierarchicalClassifier(BaseEstimator, ABC):
    """The steps of fitting and predicting. A subclass learns and scores.

    It is not tagged as a scikit-learn classifier, because ``GridSearchCV`` would then try to
    stratify lists of labels and refuse them.

    Parameters that each subclass lists in its own signature:
        hierarchy: ``None`` reads it from the labels: a forest from paths, flat from names.
        validation_fraction: The share held out when ``fit`` gets no validation data.
        decoding: A rule of ``graphhc.decoding``; ``"auto"`` chooses on validation data.
        threshold, top_k: ``None`` chooses on validation data.
        random_state: The seed.
        verbose: Show progress on standard error.

    A subclass may also list ``max_siblings``. A larger family of labels then gets a ``LabelTree``,
    whose groups the subclass learns and scores like any label, and no caller sees.

    Attributes:
        classes_: The label of each column of ``predict`` and ``predict_proba``.
        label_counts_: Each label's number of training examples.
        label_tree_: The hierarchy with its hidden groups, or ``None`` if it needs none.
        max_words_: The model reads only so many words of each text, or all if ``None``. A run
            with ``--max-words`` sets it, ``save`` keeps it, and ``fit`` clears it.
        held_out_: The rows that ``fit`` held out, with their raw scores from before the model
            was refitted on them; else ``None``. It is not saved.
    """

    hierarchy: Hierarchy | None
    validation_fraction: float
    decoding: str
    threshold: float | None
    top_k: int | None
    random_state: int | None
    verbose: bool
    max_siblings: int | None = None
    label_tree_: LabelTree | None = None
    max_words_: int | None = None

    _training_only: ClassVar[tuple[str, ...]] = ("random_state",)
    """Parameters that a loaded model can do without, if they are objects that cannot be saved."""

    def fit(
        self,
        X: Any,
        y: Any,
        validation_data: tuple[Any, Any] | None = None,
        checkpoint: str | os.PathLike | None = None,
    ) -> Self:
        """Learn from texts and, for each, a list of paths or names (or an indicator matrix).

        Args:
            validation_data: ``(texts, labels)`` for early stopping and the decoding rule.
            checkpoint: A folder that a neural model writes each epoch, and resumes from.
        """
        self.__dict__.pop("decoder_", None)  # a fit that fails must not look like one that ended
        self.max_words_ = None
        self._check_parameters()
        check_settings(self.decoding, self.threshold, self.top_k)
        try:
            check_random_state(self.random_state)
        except ValueError as error:
            raise InputError(f"random_state: {error}") from None
        everything, self.hierarchy_, self.paths_ = training_examples(X, y, self.hierarchy)
        self.label_counts_ = everything.targets.sum(axis=0)
        train, rows = everything, np.zeros(0, int)
        if validation_data is None:
            rows = hold_out(everything.targets, self.validation_fraction, self.random_state)
            valid = everything.take(rows)
            train = everything.take(np.delete(np.arange(len(everything.texts)), rows))
        else:
            strict = self.hierarchy is not None
            valid = validation_examples(validation_data, self.hierarchy_, strict)
        self.label_tree_ = fit_tree(self, train)
        self._hooks()._fit(train, valid, None if checkpoint is None else Path(checkpoint))
        scores = self._raw_scores(valid.texts)
        decoder = Decoder.for_targets(self.hierarchy_, everything.targets)
        decoder = decoder.tune(scores, valid.targets, self.decoding, self.threshold, self.top_k)
        self.held_out_ = (rows, scores) if len(rows) else None
        if len(rows):
            self._hooks()._refit(everything)
        self.decoder_ = decoder
        return self

    @property
    def classes_(self) -> list[Label]:
        return self.hierarchy_.labels

    def decision_function(self, X: Any) -> csr_array:
        """Return each label's own probability before decoding. It may exceed its parent's."""
        return self._raw_scores(self._read(X))

    def decode(self, raw_scores: csr_array) -> Decoded:
        """Turn ``decision_function``'s scores into those of ``predict`` and ``predict_proba``."""
        self._check_fitted()
        return self.decoder_.using(self.decoding, self.threshold, self.top_k).decode(raw_scores)

    def predict(self, X: Any) -> csr_array:
        """Return a sparse 0/1 matrix of documents by ``classes_``, ancestors included."""
        return self.decode(self.decision_function(X)).indicator

    def predict_proba(self, X: Any) -> csr_array:
        """Return sparse scores, none above its parent's. A label that was not scored has 0."""
        return self.decode(self.decision_function(X)).scores

    def predict_labels(self, X: Any) -> list[list[Any]]:
        """Return each document's most specific labels, as paths or names like those of ``fit``."""
        return [[label for label, _ in answer] for answer in self.predict_scored(X)]

    def predict_scored(self, X: Any) -> list[list[tuple[Any, float]]]:
        """Return the labels of ``predict_labels``, each with its score, the best first."""
        decoded = (self.decode(self._hooks()._scores(chunk)) for chunk in chunks(self._read(X)))
        return [answer for part in decoded for answer in part.answers(self.hierarchy_, self.paths_)]

    def score(self, X: Any, y: Any) -> float:
        """Return micro-F1 over labels and their ancestors."""
        return evaluate(y, self.predict(X), self.hierarchy_)["micro_f1"]

    def transform(self, X: Any) -> Any:
        """Return a vector for each document: dense from a neural model, sparse from the others."""
        texts = self._read(X)
        parts = [self._hooks()._transform(chunk) for chunk in chunks(texts or [""])]
        vectors = vstack(parts, format="csr") if issparse(parts[0]) else np.concatenate(parts)
        return vectors[: len(texts)]

    def explain(self, text: Text, top: int = 5) -> dict[Label, list[tuple[str, float]]]:
        """Return, for each predicted label, the ``top`` words behind it with their weights."""
        (text,) = self._read([text])
        columns = self.predict([text]).indices
        found = self._hooks()._explain(text, columns) if len(columns) else []
        return {
            self.classes_[column]: sorted(words, key=lambda pair: -pair[1])[:top]
            for column, words in zip(columns, found, strict=True)
        }

    def save(self, path: str | os.PathLike) -> None:
        """Write a folder of JSON and safetensors that ``graphhc.load`` opens."""
        self._check_fitted()
        meta, arrays = pack(self)
        storage.save(path, {"class": registered_path(type(self)), **meta}, arrays)

    def _read(self, X: Any) -> list[Text]:
        """Check texts for a fitted model, and return as much of each as it reads."""
        self._check_fitted()
        return [first_words(text, self.max_words_) for text in as_texts(X)]

    def _hooks(self) -> Self | OnTree:
        """Return what to call the subclass's methods on."""
        return OnTree(self, self.label_tree_) if self.label_tree_ else self

    def _raw_scores(self, texts: list[Text]) -> csr_array:
        parts = [self._hooks()._scores(chunk) for chunk in chunks(texts)]
        if not parts:
            return csr_array((0, len(self.hierarchy_)), dtype=np.float32)
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "decoder_")

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _check_parameters(self) -> None:
        """Refuse values of the subclass's parameters that mean nothing."""

    @abstractmethod
    def _fit(self, train: Examples, valid: Examples, checkpoint: Path | None) -> None:
        """Learn, with ``hierarchy_`` already set. With very little data ``valid`` is empty."""

    def _refit(self, everything: Examples) -> None:
        """Learn from the held-out rows too, once they have served. The default is not to."""

    @abstractmethod
    def _scores(self, texts: list[Text]) -> csr_array:
        """Return ``[docs, L]`` float32 probabilities for a chunk of at least one text."""

    @abstractmethod
    def _transform(self, texts: list[Text]) -> Any:
        """Return the document vectors of a chunk."""

    @abstractmethod
    def _explain(self, text: Text, columns: np.ndarray) -> list[list[tuple[str, float]]]:
        """Return words and their weights, in any order, for each label column."""

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], storage.Arrays]:
        """Return what was learnt, as JSON data and arrays."""

    @abstractmethod
    def _restore(self, meta: dict[str, Any], arrays: storage.Arrays) -> None:
        """Take back what ``_state`` returned, with the parameters and ``hierarchy_`` set."""
