"""Strategies: how a hierarchy is cut into small problems, and their answers put together."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import sklearn
from scipy.sparse import csr_array, hstack
from tqdm import tqdm

from graphhc import ragged
from graphhc.decoding import Decoder
from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.learners import Fitted, Learner
from graphhc.estimators.classical.matrices import blocks, select, strongest
from graphhc.estimators.classical.selection import best_terms
from graphhc.hierarchy import Hierarchy

STRATEGIES = ("flat", "per-node", "per-parent", "per-level")
MODES = ("auto", "one-of", "any-of")
BEAM = 3
TOP = -1
"""Stands for the parent of the top level."""


class Node(NamedTuple):
    """One choice among labels.

    Attributes:
        level: The depth of the labels, which picks the learner.
        always: Labels that every document here has, and that need no classifier.
        labels: The other labels. In a one-of choice, a further class may stand for none of them.
        experts: ``{"terms", "fitted"}``: one for all classes, or one for each.
    """

    level: int
    always: np.ndarray
    labels: np.ndarray
    one_of: bool
    experts: list[dict[str, Any]]


@dataclass
class Strategy:
    """The nodes of a strategy, keyed by parent column or, for ``per-level``, by depth.

    ``learners`` and ``features`` have an entry for each level; the last serves all below it.
    """

    hierarchy: Hierarchy
    name: str
    learners: Sequence[Learner]
    features: Sequence[int | None] = (None,)
    mode: str = "auto"
    weighting: str = "auto"
    nodes: dict[int, Node] = field(default_factory=dict)

    @property
    def top_down(self) -> bool:
        return self.name in ("per-node", "per-parent")

    def fit(
        self,
        bags: Bags,
        targets: csr_array,
        only: Collection[int] | None = None,
        verbose: bool = False,
    ) -> Strategy:
        """Fit every node, or ``only`` those of some parents."""
        problems = list(self._problems(targets, only))
        lengths = np.diff(bags.counts.indptr)
        for _, level, rows, labels, _ in problems:
            terms = min(len(bags.idf), lengths[rows].sum(), _at(self.features, level) or np.inf)
            _at(self.learners, level).check_size(len(rows), terms, len(labels))
        unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
        with unchecked, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # rare labels
            bar = tqdm(problems, self.name, unit="node", leave=False, disable=not verbose or None)
            for key, level, rows, labels, y in bar:
                self.nodes[key] = self._fit_node(level, self._x(bags, level)[rows], labels, y)
        return self

    def scores(self, bags: Bags, beam: int = BEAM) -> csr_array:
        """Return each label's own probability, for the labels that were reached."""
        everyone, shape = np.arange(len(bags)), (len(bags), len(self.hierarchy))
        if self.top_down:
            found = list(self._descend(bags, everyone, beam))
        else:
            found = [self._ask(node, bags, everyone) for node in self.nodes.values()]
        rows, columns, values = map(np.concatenate, zip(*found, strict=True))
        scores = csr_array((values.astype(np.float32), (rows, columns)), shape)
        if self.name != "flat":
            return scores
        if not self.nodes[TOP].one_of:
            return Decoder(self.hierarchy, "threshold").decode(scores).scores
        return (scores @ self.hierarchy.ancestors).minimum(1).sorted_indices()

    def state(self) -> list[Any]:
        """Return the nodes as nested lists, without the fitted objects of a custom learner."""

        def stored(fitted: Fitted) -> Fitted:
            return {name: value for name, value in fitted.items() if not name.startswith("_")}

        return [
            [key, *node[:-1], [{**e, "fitted": stored(e["fitted"])} for e in node.experts]]
            for key, node in self.nodes.items()
        ]

    def restore(self, state: list[Any]) -> Strategy:
        """Take back the nodes that ``state`` returned."""
        self.nodes = {key: Node(*fields) for key, *fields in state}
        return self

    def _problems(
        self, targets: csr_array, only: Collection[int] | None
    ) -> Iterator[tuple[int, int, np.ndarray, np.ndarray, csr_array]]:
        """Yield each node's key, level, documents and labels, and their 0/1 table."""
        hierarchy, everyone = self.hierarchy, np.arange(targets.shape[0])
        if self.name == "flat":
            targets = hierarchy.most_specific(targets).astype(np.int32)
        by_label = targets.tocsc()
        used = np.diff(by_label.indptr) > 0
        if self.name == "per-level":
            groups = {
                d: np.flatnonzero(hierarchy.depth == d) for d in range(hierarchy.depth[-1] + 1)
            }
        elif self.name == "flat":
            groups = {TOP: np.flatnonzero(used)}
        else:
            children = np.split(hierarchy.children.indices, hierarchy.children.indptr[1:-1])
            groups = {TOP: hierarchy.roots} | dict(enumerate(children))
        for key, labels in groups.items():
            labels = labels[used[labels]]
            if len(labels) and (only is None or key in only):
                level, rows = max(key, 0), everyone
                if self.top_down and key != TOP:
                    level = int(hierarchy.depth[key]) + 1
                    rows = by_label.indices[by_label.indptr[key] : by_label.indptr[key + 1]]
                yield key, level, rows, labels, select(targets[rows], labels)

    def _fit_node(self, level: int, x: csr_array, labels: np.ndarray, y: csr_array) -> Node:
        always = np.bincount(y.indices) == y.shape[0]
        if always.all():
            return Node(level, labels, labels[:0], False, [])
        if always.any():
            y = select(y, np.flatnonzero(~always))
        answers = np.diff(y.indptr)
        one_of = bool(self.mode == "one-of" or (self.mode == "auto" and answers.max() == 1))
        if one_of and not answers.all():
            y = hstack([y, csr_array((answers == 0)[:, None])], format="csr")
        if self.name == "per-node":  # its classifiers are fitted apart only to choose their terms
            own = [y[:, [i]] for i in range(y.shape[1])] if _at(self.features, level) else [y]
            experts = [self._fit_expert(level, x, part, False) for part in own]
        else:
            if one_of and answers.max() > 1:  # a document with two labels teaches each in turn
                x = x[ragged.row_numbers(y.indptr)]
                y = csr_array((y.data, y.indices, np.arange(y.nnz + 1)), (y.nnz, y.shape[1]))
            experts = [self._fit_expert(level, x, y, one_of)]
        return Node(level, labels[always], labels[~always], one_of, experts)

    def _fit_expert(self, level: int, x: csr_array, y: csr_array, one_of: bool) -> dict[str, Any]:
        terms = best_terms(x, y, one_of, _at(self.features, level))
        terms = terms if len(terms) else np.zeros(1, np.int32)  # only empty texts: learn the prior
        fitted = _at(self.learners, level).fit(select(x, terms), y, one_of)
        return {"terms": terms, "fitted": fitted}

    def _x(self, bags: Bags, level: int) -> csr_array:
        own = _at(self.learners, level).weighting
        return getattr(bags, own if self.weighting == "auto" else self.weighting)

    def _ask(self, node: Node, bags: Bags, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return a node's best scores for some documents: positions in ``rows``, labels, scores."""
        where = np.arange(len(rows)).repeat(len(node.always))
        found = [(where, np.tile(node.always, len(rows)), np.ones(len(where), np.float32))]
        learner, x, start = _at(self.learners, node.level), self._x(bags, node.level), 0
        joint = node.one_of and self.name != "per-node"
        for block in blocks(x[rows], len(node.labels)) if node.experts else ():
            table = np.hstack(
                [
                    learner.predict(e["fitted"], select(block, e["terms"]), joint)
                    for e in node.experts
                ]
            )
            if node.one_of and not joint:
                table = (table + 1e-12) / (table + 1e-12).sum(axis=1, keepdims=True)
            where, classes = strongest(table[:, : len(node.labels)])
            found.append((where + start, node.labels[classes], table[where, classes].clip(0, 1)))
            start += block.shape[0]
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def _descend(self, bags: Bags, rows: np.ndarray, beam: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield rows, labels and scores level by level. A score is the product on the way down.

        At each level a document follows its ``beam`` best labels, and any other above one half.
        """
        waiting = [self._ask(self.nodes[TOP], bags, rows)]
        for depth in range(self.hierarchy.depth[-1] + 1):
            rows, labels, values = map(np.concatenate, zip(*waiting, strict=True))
            here = self.hierarchy.depth[labels] == depth
            waiting = [(rows[~here], labels[~here], values[~here])]  # a DAG's edge may skip levels
            order = np.flatnonzero(here)[np.lexsort((-values[here], rows[here]))]
            keys = rows[order] * len(self.hierarchy) + labels[order]
            order = order[np.sort(np.unique(keys, return_index=True)[1])]  # the best parent counts
            rows, labels, values = rows[order], labels[order], values[order]
            yield rows, labels, values
            followed = np.flatnonzero((ragged.places_in_rows(rows) < beam) | (values > 0.5))
            followed = followed[labels[followed].argsort(kind="stable")]
            parents, starts = np.unique(labels[followed], return_index=True)
            groups = np.split(followed, starts[1:])
            for parent, group in zip(parents.tolist(), groups, strict=False):
                if parent in self.nodes:
                    where, children, given = self._ask(self.nodes[parent], bags, rows[group])
                    waiting.append((rows[group[where]], children, values[group[where]] * given))


def _at(by_level: Sequence[Any], level: int) -> Any:
    return by_level[min(level, len(by_level) - 1)]
