"""A weighted blend of forests, gradient boosting and linear models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from tqdm import tqdm

from graphhc.errors import InputError
from graphhc.estimators.classical.base import BagOfWordsClassifier, check_counts
from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.forests import Forest, bagged_trees, boosted_trees
from graphhc.estimators.classical.learners import LEARNERS
from graphhc.estimators.classical.strategies import Strategy
from graphhc.estimators.registry import check_known

MEMBERS = ("svm", "maxent", "naive-bayes", "random-forest", "extra-trees", "gradient-boosting")
"""The default members. A learner's name stands for that learner at each parent."""

_TREES = MEMBERS[3:]


@dataclass(kw_only=True, eq=False, repr=False)
class EnsembleClassifier(BagOfWordsClassifier):
    """Averages several models' scores, with weights chosen greedily on validation data.

    Args:
        members: Names from ``MEMBERS``, or of any other learner of ``per-parent``.
        trees: The number of trees in each forest, and of rounds of gradient boosting.

    Attributes:
        weights_: The weight of each member that was chosen. With no validation data, all are.
    """

    members: Sequence[str] = MEMBERS
    trees: int = 100

    _dense_targets = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(trees=self.trees)
        if not isinstance(self.members, list | tuple) or not self.members:
            raise InputError(f"members must be a list of names, not {self.members!r}")
        for name in self.members:
            check_known(name, [*LEARNERS, *_TREES], "member")

    def _learn(self, bags: Bags, targets: csr_array, again: bool = False) -> None:
        if not again:
            self.weights_ = dict.fromkeys(self.members, 1 / len(set(self.members)))
        self.members_: dict[str, Forest | Strategy] = {}
        for name in tqdm(self.weights_, "ensemble", leave=False, disable=not self.verbose or None):
            if name == "gradient-boosting":
                self.members_[name] = boosted_trees(bags, targets, self.trees, self.seed_)
            elif name in _TREES:
                extra = name == "extra-trees"
                self.members_[name] = bagged_trees(bags, targets, self.trees, self.seed_, extra)
            else:
                self.members_[name] = self._per_parent(name).fit(bags, targets)

    def _per_parent(self, learner: str) -> Strategy:
        return Strategy(self.hierarchy_, "per-parent", [LEARNERS[learner](seed=self.seed_)])

    def _tune(self, bags: Bags, targets: csr_array) -> None:
        weights = greedy_weights([x.scores(bags) for x in self.members_.values()], targets)
        self.weights_ = {n: float(w) for n, w in zip(self.members_, weights, strict=True) if w}
        self.members_ = {name: self.members_[name] for name in self.weights_}

    def _score_bags(self, bags: Bags) -> csr_array:
        parts = [self.weights_[name] * x.scores(bags) for name, x in self.members_.items()]
        return sum(parts[1:], parts[0]).minimum(1)

    def _learnt(self) -> dict[str, Any]:
        members = {
            name: x._asdict() if isinstance(x, Forest) else x.state()
            for name, x in self.members_.items()
        }
        return {"weights": self.weights_, "members": members}

    def _take_back(self, learnt: dict[str, Any]) -> None:
        self.weights_ = learnt["weights"]
        self.members_ = {
            name: Forest(**state) if name in _TREES else self._per_parent(name).restore(state)
            for name, state in learnt["members"].items()
        }


def greedy_weights(scores: Sequence[csr_array], targets: csr_array, steps: int = 20) -> np.ndarray:
    """Add, again and again, the member that most lowers the squared error of the average.

    Squared error is steadier than F1 on a small validation set, and needs no threshold.
    """
    errors = [member - targets for member in scores]
    products = np.array([[a.multiply(b).sum() for b in errors] for a in errors])
    picks = np.zeros(len(scores))
    for _ in range(steps):
        picks[(2 * products @ picks + products.diagonal()).argmin()] += 1
    return picks / steps
