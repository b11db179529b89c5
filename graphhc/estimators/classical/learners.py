"""The learners that a strategy puts at each node.

A learner takes ``x`` (documents by terms) and ``y`` (documents by classes, 0/1). In a *one-of*
problem each row of ``y`` has one class and the probabilities sum to one; in an *any-of* problem
each class is a yes-or-no question. ``fit`` returns plain arrays, so that a model can be saved.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit, softmax
from sklearn.base import clone

from graphhc.errors import InputError
from graphhc.estimators.classical.matrices import blocks, unit_rows

MAX_WEIGHTS = 60_000_000
"""The most classes times terms, or times documents, for a classifier that holds them densely."""
MAX_PAIRS = 2_000_000_000
"""The most classes times documents for one classifier."""

Fitted = dict[str, Any]


@dataclass
class Learner:
    """The settings of ``LocalClassifier`` that learners read. This base class is linear."""

    C: float | None = None
    alpha: float | None = None
    metric: str = "cosine"
    neighbors: int = 10
    votes: str = "cosine"
    seed: int = 0

    weighting: ClassVar[str] = "tfidf"
    dense: ClassVar[bool] = True

    def check_size(self, documents: int, terms: int, classes: int) -> None:
        """Refuse a problem that would take hours or exhaust memory."""
        dense = classes * max(terms, documents) if self.dense else 0
        if classes * documents > MAX_PAIRS or dense > MAX_WEIGHTS:
            raise InputError(
                f"one classifier over {classes:,} labels, {terms:,} terms and {documents:,} "
                "documents is too large for this learner; use graphhc or, if the labels have a "
                "hierarchy, per-parent with svm"
            )

    def fit(self, x: csr_array, y: csr_array, one_of: bool) -> Fitted:
        """Fit scikit-learn's model once for one-of, or once for each class for any-of."""
        rows, biases = [], []
        for target in [y.indices] if one_of else _columns(y):
            weights, bias = self.logits(x, target)
            if one_of and len(weights) == 1:
                weights, bias = np.vstack([-weights, weights]) / 2, np.append(-bias, bias) / 2
            elif not one_of and len(weights) == 2:
                weights, bias = np.diff(weights, axis=0), np.diff(bias)
            rows.append(self._pruned(weights))
            biases.append(bias)
        weights = rows[0] if len(rows) == 1 else vstack(rows)
        return {"weights": weights.T.tocsr(), "bias": np.concatenate(biases, dtype=np.float32)}

    def logits(self, x: csr_array, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and biases with a row for each class, or one row for two classes."""
        raise NotImplementedError

    def predict(self, fitted: Fitted, x: csr_array, one_of: bool) -> np.ndarray:
        """Return dense probabilities, documents by classes."""
        logits = (x @ fitted["weights"]).toarray() + fitted["bias"]
        return softmax(logits, axis=1) if one_of else expit(logits)

    def _pruned(self, weights: np.ndarray) -> csr_array:
        rows, columns = np.nonzero(np.abs(weights) > (0 if self.dense else 0.01))
        starts = rows.searchsorted(np.arange(len(weights) + 1)).astype(np.int32)
        values = weights[rows, columns].astype(np.float32)
        return csr_array((values, columns.astype(np.int32), starts), weights.shape)


class NaiveBayes(Learner):
    """Multinomial naive Bayes with additive smoothing ``alpha``."""

    weighting = "counts"

    def logits(self, x: csr_array, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.naive_bayes import MultinomialNB

        model = MultinomialNB(alpha=self.alpha or 0.1).fit(x, target)
        # Taking the same number from each class changes nothing, and suits float32.
        weights = model.feature_log_prob_
        return weights - weights.mean(axis=0), model.class_log_prior_


class Rocchio(Learner):
    """The nearest centroid, by the angle or by Euclidean distance."""

    def logits(self, x: csr_array, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        members = csr_array((np.ones(len(target)), (target, np.arange(len(target)))))
        centroids = (unit_rows(members, power=1) @ x).toarray()
        squares = (centroids**2).sum(axis=1)
        if self.metric == "euclidean":  # -|x - c|^2, without the part that all classes share
            return 40 * centroids, -20 * squares
        return 20 * centroids / np.sqrt(squares + 1e-12)[:, None], np.zeros(len(centroids))


class Svm(Learner):
    """A linear support vector machine for each class against the rest."""

    dense = False

    def fit(self, x: csr_array, y: csr_array, one_of: bool) -> Fitted:
        # One call is faster for a small problem; class by class, weights never pile up densely.
        # With one of three or more classes a document, that call fits the same yes-or-no models.
        single = one_of or (y.shape[1] > 2 and (np.diff(y.indptr) == 1).all())
        at_once = bool(single and x.shape[1] * y.shape[1] < 10_000_000)
        return super().fit(x.astype(np.float64), y, at_once)

    def logits(self, x: csr_array, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.svm import LinearSVC

        # C weighs a sum over documents against the penalty, so a few documents need more of it.
        C = self.C or float(np.clip(np.sqrt(4000 / len(target)), 1, 3))
        model = LinearSVC(C=C, dual=True, tol=0.1, random_state=self.seed)
        model.fit(x, target)
        return 4 * model.coef_, 4 * model.intercept_


class MaxEnt(Learner):
    """Logistic regression: multinomial for one-of."""

    def logits(self, x: csr_array, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        model, C = LogisticRegression(solver="newton-cg", tol=1e-4), self.C or 100.0
        penalty = {"alpha": 1 / C} if hasattr(model, "alpha") else {"C": C}  # since version 1.10
        model.set_params(**penalty).fit(x.astype(np.float64), target)
        return model.coef_, model.intercept_


class Ridge(Learner):
    """Least squares on targets of -1 and 1, with penalty ``alpha``."""

    def logits(self, x: csr_array, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import RidgeClassifier

        model = RidgeClassifier(alpha=self.alpha or 0.5, tol=1e-3).fit(x.astype(np.float64), target)
        return 4 * np.atleast_2d(model.coef_), 4 * model.intercept_


class PrTfidf(Learner):
    """P(c|d) = sum over words of P(c|w) P(w|d). A text with no known word gets the prior."""

    weighting = "counts"
    dense = False

    def fit(self, x: csr_array, y: csr_array, one_of: bool) -> Fitted:
        documents_given_word = unit_rows(unit_rows(x, power=1).T.tocsr(), power=1)
        return {"weights": (documents_given_word @ y).astype(np.float32), "prior": y.mean(axis=0)}

    def predict(self, fitted: Fitted, x: csr_array, one_of: bool) -> np.ndarray:
        scores = (unit_rows(x, power=1) @ fitted["weights"]).toarray()
        scores[np.diff(x.indptr) == 0] = fitted["prior"]
        return scores


class Neighbours(Learner):
    """The votes of the nearest training documents by cosine, among those that share a term."""

    dense = False

    def fit(self, x: csr_array, y: csr_array, one_of: bool) -> Fitted:
        return {"documents": unit_rows(x).T.tocsr(), "y": y, "prior": y.mean(axis=0)}

    def predict(self, fitted: Fitted, x: csr_array, one_of: bool) -> np.ndarray:
        y = fitted["y"]
        k, x = min(self.neighbors, y.shape[0]), unit_rows(x)

        def vote(block: csr_array) -> np.ndarray:
            cosines = (block @ fitted["documents"]).toarray()
            nearest = np.argpartition(-cosines, k - 1)[:, :k]
            votes = np.take_along_axis(cosines, nearest, 1)
            votes = votes if self.votes == "cosine" else np.sign(votes)
            starts = np.arange(len(votes) + 1) * k
            tally = csr_array((votes.ravel(), nearest.ravel(), starts), cosines.shape) @ y
            total = votes.sum(axis=1, keepdims=True)
            return np.where(total > 0, tally.toarray() / np.maximum(total, 1e-12), fitted["prior"])

        return np.vstack([vote(block) for block in blocks(x, y.shape[0])])


@dataclass
class Custom(Learner):
    """Any scikit-learn classifier.

    It cannot be stored without pickle. So its training matrices are saved instead, and it is
    fitted on them again when a loaded model first needs it.
    """

    estimator: Any = None

    def fit(self, x: csr_array, y: csr_array, one_of: bool) -> Fitted:
        fitted: Fitted = {"x": x, "y": y}
        self._models(fitted, one_of)
        return fitted

    def predict(self, fitted: Fitted, x: csr_array, one_of: bool) -> np.ndarray:
        tables = [_probabilities(model, self._input(x)) for model in self._models(fitted, one_of)]
        return tables[0] if one_of else np.column_stack([table[:, 1] for table in tables])

    def _models(self, fitted: Fitted, one_of: bool) -> list[Any]:
        if "_models" not in fitted:
            unseeded = [k for k, v in self.estimator.get_params().items() if v is None]
            seeds = {key: self.seed for key in unseeded if key.split("__")[-1] == "random_state"}
            x, y = self._input(fitted["x"]), fitted["y"]
            fitted["_models"] = [
                clone(self.estimator).set_params(**seeds).fit(x, target)
                for target in ([y.indices] if one_of else _columns(y))
            ]
        return fitted["_models"]

    def _input(self, x: csr_array) -> Any:
        from sklearn.utils import get_tags

        if get_tags(self.estimator).input_tags.sparse:
            return x
        if x.shape[0] * x.shape[1] > MAX_WEIGHTS:
            raise InputError(
                f"{type(self.estimator).__name__} needs a dense matrix, and {x.shape[0]:,} "
                f"documents by {x.shape[1]:,} terms is too large; set features to fewer terms"
            )
        return x.toarray()


LEARNERS: dict[str, Callable[..., Learner]] = {
    "naive-bayes": NaiveBayes,
    "rocchio": Rocchio,
    "knn": Neighbours,
    "svm": Svm,
    "maxent": MaxEnt,
    "ridge": Ridge,
    "pr-tfidf": PrTfidf,
}


def _columns(y: csr_array) -> Iterator[np.ndarray]:
    by_class = y.tocsc()
    for column in range(y.shape[1]):
        target = np.zeros(y.shape[0], np.int32)
        target[by_class.indices[by_class.indptr[column] : by_class.indptr[column + 1]]] = 1
        yield target


def _probabilities(model: Any, x: Any) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x)
    if hasattr(model, "decision_function"):
        margins = 4 * model.decision_function(x)
        return softmax(np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins, 1)
    return (model.predict(x)[:, None] == model.classes_).astype(np.float32)
