"""One decision tree for the whole hierarchy, and its rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphhc.decoding import Decoder
from graphhc.estimators.classical.base import BagOfWordsClassifier, check_counts
from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.forests import Forest
from graphhc.estimators.classical.matrices import select
from graphhc.estimators.classical.selection import best_terms
from graphhc.labels import display


@dataclass(kw_only=True, eq=False, repr=False)
class HMCTreeClassifier(BagOfWordsClassifier):
    """One decision tree for the whole hierarchy, whose entropy is summed over labels (HMC4.5).

    Args:
        features: How many terms the tree may ask about, by information gain.
        min_samples_leaf: The fewest training documents in a leaf.
        max_depth: The most questions on the way to a leaf.
    """

    features: int = 2000
    min_samples_leaf: int = 2
    max_depth: int | None = None

    _dense_targets = True

    def rules(self) -> str:
        """Return the tree as text: one rule a line, of which the first that fits a text applies.

        A rule's labels are the most specific that at least half of its training documents have
        or, failing that, the commonest one.
        """
        self._check_fitted()
        leaves = list(self._conditions())
        values = self.tree_.values[[node for node, _ in leaves]]
        decoder = Decoder(self.hierarchy_, "threshold", 0.5, never_empty=self.decoder_.never_empty)
        tips = self.hierarchy_.most_specific(decoder.decode(values).indicator)
        lines = []
        for row, (_, terms) in enumerate(leaves):
            labels = [
                f"{display(self.classes_[column])} ({values[row, column]:.2f})"
                for column in tips[[row]].indices
            ]
            condition = f"if {' and '.join(map(repr, terms))}" if terms else "otherwise"
            lines.append(f"{condition}: {', '.join(labels) or 'no label'}")
        return "\n".join(lines)

    def _conditions(self) -> Iterator[tuple[int, list[str]]]:
        """Yield leaves with the terms they need. Present comes first, so absence goes unsaid."""
        tree = self.tree_
        waiting: list[tuple[int, list[str]]] = [(0, [])]
        while waiting:
            node, terms = waiting.pop()
            if tree.asks[node] < 0:
                yield node, terms
            else:
                term = self.vocabulary_.term(tree.terms[tree.asks[node]])
                absent, present = tree.branches[node]
                waiting += [(absent, terms), (present, [*terms, term])]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(features=self.features, min_samples_leaf=self.min_samples_leaf)
        check_counts(max_depth=1 if self.max_depth is None else self.max_depth)

    def _learn(self, bags: Bags, targets: csr_array, again: bool = False) -> None:
        from sklearn.tree import DecisionTreeClassifier

        terms = best_terms(bags.counts, targets, False, self.features)
        x = select(bags.presence, terms)
        tree = DecisionTreeClassifier(
            criterion="entropy",
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            random_state=self.seed_,
        )
        tree.fit(x, targets[:, np.flatnonzero(self.label_counts_)].toarray())
        self.tree_ = Forest.averaging([tree], terms, x, targets)

    def _score_bags(self, bags: Bags) -> csr_array:
        return self.tree_.scores(bags)

    def _learnt(self) -> dict[str, Any]:
        return self.tree_._asdict()

    def _take_back(self, learnt: dict[str, Any]) -> None:
        self.tree_ = Forest(**learnt)
