"""A confusion matrix for each parent, kept as counts of the pairs that occur."""

from collections import Counter

import numpy as np
from scipy.sparse import coo_array, csr_array, hstack

from graphhc.hierarchy import Hierarchy
from graphhc.labels import Label

Confusions = dict[Label | None, Counter[tuple[Label | None, Label | None]]]


class ConfusionCounts:
    """Counts ``(parent, true child, predicted child)``. The top level's parent is ``None``.

    A label that is both true and predicted counts on the diagonal. Each missed label is paired
    with each of its siblings that was wrongly predicted, and with ``None`` if there is none. A
    wrong label with no missed sibling, such as one under a wrong parent, has ``None`` as its truth.
    """

    def __init__(self, hierarchy: Hierarchy):
        self.names: list[Label | None] = [*hierarchy.labels, None]
        top = csr_array((hierarchy.depth == 0)[:, None])
        self.parents = csr_array(hstack([hierarchy.parents, top]))
        self.counts: Counter[tuple[int, int, int]] = Counter()

    def update(self, hits: csr_array, missed: csr_array, wrong: csr_array) -> None:
        """Add a batch of ``[docs, L]`` indicators."""
        size = len(self.names)
        (right, label), *sides = map(self._families, (hits, missed, wrong))
        faulty = np.union1d(*(families for families, _ in sides))
        trues, saids = (self._members(faulty, *side) for side in sides)
        pairs = saids.tocsr()[trues.row].tocoo()
        mistakes = faulty[trues.row[pairs.row]] % size, trues.col[pairs.row], pairs.col
        triples = np.hstack([(right % size, label, label), mistakes])
        self.counts.update(zip(*triples.tolist(), strict=True))

    def result(self) -> Confusions:
        """Return ``{parent: {(true, predicted): count}}``, from the top down."""
        confusions: Confusions = {None: Counter()}
        for (parent, true, said), count in sorted(self.counts.items()):
            pairs = confusions.setdefault(self.names[parent], Counter())
            pairs[self.names[true], self.names[said]] = count
        return confusions

    def _families(self, marked: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """For every edge above a marked label: its row and parent as one number, and the label."""
        entries = marked.tocoo()
        edges = self.parents[entries.col].tocoo()
        rows = entries.row[edges.row].astype(np.int64)
        return rows * len(self.names) + edges.col, entries.col[edges.row]

    def _members(self, every: np.ndarray, families: np.ndarray, labels: np.ndarray) -> coo_array:
        """``[every, names]``: each family's labels, or ``None`` where it has none."""
        rows, size = every.searchsorted(families), len(self.names)
        empty = np.flatnonzero(np.bincount(rows, minlength=len(every)) == 0)
        places = np.append(rows, empty), np.append(labels, np.full(len(empty), size - 1))
        return coo_array((np.ones(len(places[0]), bool), places), (len(every), size))
