"""Decision trees over the presence of terms, with a score for every label at each leaf."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from scipy.special import expit, logit

from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.matrices import as_scores, blocks, select, unit_rows
from graphhc.estimators.classical.selection import best_terms


class Forest(NamedTuple):
    """Fitted scikit-learn trees as plain arrays, with the nodes of all trees numbered together.

    Attributes:
        terms: The vocabulary columns that the trees ask about.
        roots: Each tree's first node.
        asks: For each node, its place in ``terms``; negative at a leaf.
        branches: ``[nodes, 2]``: the next node if the term is absent, and if it is present.
        values: ``[nodes, L]``: what each leaf adds to each label.
        prior: For boosted trees, the logits that the values are added to.
    """

    terms: np.ndarray
    roots: np.ndarray
    asks: np.ndarray
    branches: np.ndarray
    values: csr_array
    prior: np.ndarray | None = None

    @classmethod
    def of(cls, trees: Sequence[Any], terms: np.ndarray, values: csr_array) -> "Forest":
        """Copy the structure of fitted trees, whose features are the columns ``terms``."""
        trees = [tree.tree_ for tree in trees]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        asks = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        used = np.union1d(asks[asks >= 0], [0])
        asks[asks >= 0] = used.searchsorted(asks[asks >= 0])
        branches = [
            np.column_stack([tree.children_left, tree.children_right]) + root
            for tree, root in zip(trees, roots, strict=True)
        ]
        return cls(terms[used], roots, asks, np.vstack(branches, dtype=np.int32), values)

    @classmethod
    def averaging(
        cls, trees: Sequence[Any], terms: np.ndarray, x: csr_array, y: csr_array
    ) -> "Forest":
        """A forest whose score is the share of a leaf's documents with a label, over all trees."""
        shares = [unit_rows(members(tree, x), power=1) @ y for tree in trees]
        return cls.of(trees, terms, vstack(shares, format="csr").astype(np.float32) / len(trees))

    def scores(self, bags: Bags) -> csr_array:
        """Return ``[docs, L]`` probabilities."""
        width = max(len(self.terms), self.values.shape[1])
        sums = (
            self._leaves(x) @ self.values for x in blocks(select(bags.presence, self.terms), width)
        )
        tables = (table.toarray() for table in sums)
        return as_scores(tables if self.prior is None else (expit(t + self.prior) for t in tables))

    def _leaves(self, x: csr_array) -> csr_array:
        """``[docs, nodes]``: the leaf of each tree that a document reaches."""
        present, trees = x.astype(np.int8).toarray(), len(self.roots)
        nodes = np.tile(self.roots, len(present))
        moving = np.flatnonzero(self.asks[nodes] >= 0)
        while len(moving):
            at = nodes[moving]
            nodes[moving] = at = self.branches[at, present[moving // trees, self.asks[at]]]
            moving = moving[self.asks[at] >= 0]
        starts = np.arange(len(present) + 1) * trees
        shape = (len(present), len(self.asks))
        return csr_array((np.ones(len(nodes), np.float32), nodes, starts), shape)


def members(tree: Any, x: csr_array) -> csr_array:
    """``[nodes, docs]``: the documents in each leaf of a scikit-learn tree."""
    where = (tree.apply(x), np.arange(x.shape[0]))
    return csr_array((np.ones(x.shape[0], np.float32), where), (tree.tree_.node_count, x.shape[0]))


def sketch(table: Any, rng: np.random.Generator, width: int = 16) -> np.ndarray:
    """Project label columns at random, so that choosing a split costs the same for any number."""
    return table @ rng.standard_normal((table.shape[1], width), np.float32)


def bagged_trees(bags: Bags, y: csr_array, trees: int, seed: int, extra: bool) -> Forest:
    """Fit a random forest or, with ``extra``, extremely randomised trees."""
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

    terms = best_terms(bags.counts, y, False, 10_000)
    x, kind = select(bags.presence, terms), ExtraTreesRegressor if extra else RandomForestRegressor
    forest = kind(trees, max_features="sqrt", random_state=seed, n_jobs=-1)
    forest.fit(x, sketch(y, np.random.default_rng(seed)))
    return Forest.averaging(forest.estimators_, terms, x, y)


def boosted_trees(bags: Bags, y: csr_array, trees: int, seed: int) -> Forest:
    """Fit gradient boosting on the log loss, with one tree for all labels in each round.

    scikit-learn's own boosters grow a tree for every label in every round.
    """
    from sklearn.tree import DecisionTreeRegressor

    terms, rng = best_terms(bags.counts, y, False, 5000), np.random.default_rng(seed)
    used = np.unique(y.indices)
    x, true = select(bags.presence, terms), y[:, used].astype(bool).toarray()
    by_term = x.tocsc()
    prior = np.full(y.shape[1], -np.inf, np.float32)
    prior[used] = logit((true.sum(axis=0) + 0.5) / (len(true) + 1))
    logits, fitted, values = np.tile(prior[used], (len(true), 1)), [], []
    for _ in range(trees):
        p = expit(logits)
        errors = true - p
        tree = DecisionTreeRegressor(
            max_leaf_nodes=32, max_features=0.3, random_state=rng.integers(2**31)
        )
        leaves = members(tree.fit(by_term, sketch(errors, rng)), x)
        step = 0.3 * ((leaves @ errors) / (leaves @ (p * (1 - p)) + 1)).clip(-4, 4)  # Newton's
        logits += leaves.T @ step
        fitted.append(tree)
        values.append(csr_array(step))
    all_labels = eye_array(y.shape[1], dtype=np.float32, format="csr")[used]
    return Forest.of(fitted, terms, vstack(values, format="csr") @ all_labels)._replace(prior=prior)
