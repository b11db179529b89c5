"""Boosted stumps over all labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit
from tqdm import trange

from graphhc.estimators.classical.base import BagOfWordsClassifier, check_counts, check_positive
from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.matrices import as_scores, blocks, select
from graphhc.estimators.classical.selection import best_terms
from graphhc.hierarchy import Hierarchy


@dataclass(kw_only=True, eq=False, repr=False)
class HMCAdaBoostClassifier(BagOfWordsClassifier):
    """AdaBoost.MH with real-valued stumps, each of which asks whether one term is present.

    There is a weight D for each pair of a document and a label. With W+ and W- the weight of a
    label's true and false pairs on one side of a stump, each round takes the term with the least
    sum of sqrt(W+ W-), votes h = log(W+ / W-) / 2 on each side, and multiplies D by exp(-y h).
    A label's probability is sigmoid(2 * its sum of votes).

    Args:
        rounds: The number of stumps.
        features: How many terms the stumps choose from, by information gain.
        ancestor_confidence: A label whose ancestors all score at least this may bring them into
            the answer. Otherwise it scores no more than the doubtful ancestor, and falls with it.
    """

    rounds: int = 1000
    features: int = 2000
    ancestor_confidence: float = 0.2

    _dense_targets = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(rounds=self.rounds, features=self.features)
        check_positive(at_most=1, ancestor_confidence=self.ancestor_confidence)

    def _learn(self, bags: Bags, targets: csr_array, again: bool = False) -> None:
        terms = best_terms(bags.counts, targets, False, self.features)
        self.labels_ = np.flatnonzero(self.label_counts_)
        x, y = select(bags.presence, terms), targets[:, self.labels_]
        weights, self.bias_ = boost(x, y, self.rounds, self.verbose)
        used = np.union1d(np.flatnonzero(weights.any(axis=1)), [0])
        self.terms_, self.weights_ = terms[used], weights[used]

    def _score_bags(self, bags: Bags) -> csr_array:
        def table(x: csr_array) -> np.ndarray:
            scores = np.zeros((x.shape[0], len(self.hierarchy_)), np.float32)
            scores[:, self.labels_] = expit(2 * (x @ self.weights_ + self.bias_))
            return drop_orphans(scores, self.hierarchy_, self.ancestor_confidence)

        return as_scores(
            map(table, blocks(select(bags.presence, self.terms_), len(self.hierarchy_)))
        )

    def _learnt(self) -> dict[str, Any]:
        return {"arrays": [self.labels_, self.terms_, self.weights_, self.bias_]}

    def _take_back(self, learnt: dict[str, Any]) -> None:
        self.labels_, self.terms_, self.weights_, self.bias_ = learnt["arrays"]


def boost(
    x: csr_array, y: csr_array, rounds: int, verbose: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the stumps' votes as one linear model: ``[terms, L]`` weights and ``[L]`` biases.

    A round multiplies each label's weights D by one factor, and changes further only those of the
    documents with the term. So the factor is kept apart, and only those documents are visited.
    """
    true = y.astype(bool).toarray()
    by_term, smoothing = x.tocsc(), 1 / true.size
    own = np.ones(true.shape)  # D is own * factor
    factor = np.full((2, 1, true.shape[1]), smoothing)  # of true pairs, and of false ones
    inside = np.stack([x.T @ true.astype(float), x.T @ (~true).astype(float)])  # [2, terms, L]
    total = np.stack([true.sum(axis=0), (~true).sum(axis=0)]).astype(float)[:, None]
    weights, bias = np.zeros(inside.shape[1:], np.float32), np.zeros(true.shape[1], np.float32)
    mixed_inside, outside = np.sqrt(inside[0] * inside[1]), np.empty_like(inside)
    for _ in trange(rounds, desc="hmc-adaboost", leave=False, disable=not verbose or None):
        # Rounding can leave a sum just under zero, hence the absolute values.
        np.subtract(total, inside, out=outside)
        mixed = np.multiply(outside[0], outside[1], out=outside[0])
        np.sqrt(np.abs(mixed, out=mixed), out=mixed)
        scale = np.sqrt(factor[0, 0] * factor[1, 0])
        term = (mixed_inside @ scale + mixed @ scale).argmin()
        present, absent = (
            np.log(np.divide(*(np.abs(side) * factor[:, 0] + smoothing))) / 2
            for side in (inside[:, term], total[:, 0] - inside[:, term])
        )
        weights[term] += present - absent
        bias += absent
        rows = by_term.indices[by_term.indptr[term] : by_term.indptr[term + 1]]
        change = own[rows] * np.expm1(np.where(true[rows], absent - present, present - absent))
        own[rows] += change
        beside = np.unique(x[rows].indices)  # the terms of these documents
        changed = select(x[rows], beside).T
        for side, pairs in enumerate((true[rows], ~true[rows])):
            inside[side, beside] += changed @ (change * pairs)
            total[side] += (change * pairs).sum(axis=0)
        mixed_inside[beside] = np.sqrt(np.abs(inside[0, beside] * inside[1, beside]))
        factor *= np.exp([[-absent], [absent]])
        loss = (factor * total).sum()
        if loss < 1e-6:  # the training data is learnt, and the sums would soon be all rounding
            break
        smoothing = loss / true.size
    return weights, bias


def drop_orphans(scores: np.ndarray, hierarchy: Hierarchy, confidence: float) -> np.ndarray:
    """Lower, in place, each score to that of any parent which is below ``confidence``."""
    for parent, child in hierarchy.edges.T:  # from the top down
        doubtful = scores[:, parent] < confidence
        np.minimum(scores[:, child], scores[:, parent], out=scores[:, child], where=doubtful)
    return scores
