"""Metrics from running counts, so that any batch size gives the same result."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy
from graphhc.labels import Label, as_labels, indicator, is_indicator, prefixes
from graphhc.metrics.columns import ColumnScores
from graphhc.metrics.confusion import ConfusionCounts, Confusions
from graphhc.metrics.counts import prf, ratio, summary
from graphhc.metrics.minority import minority_columns
from graphhc.metrics.scores import ranking_sums, violation_sums

FREQUENCY_BANDS = {"0": 0, "1-9": 1, "10-99": 10, "100-999": 100, "1000+": 1000}
"""Labels grouped by their training examples: each band's name and lowest count."""


def evaluate(
    true: Any,
    predicted: Any,
    hierarchy: Hierarchy | None = None,
    scores: Any = None,
    train_counts: np.ndarray | None = None,
    beta: float = 1.0,
    minority: Any = None,
) -> dict[str, Any]:
    """Score predicted labels against true ones. See ``Evaluation`` for the arguments.

    Without a hierarchy, it is read from the labels.
    """
    if hierarchy is None:
        if not is_indicator(true):
            if is_indicator(predicted):
                raise InputError("a predicted matrix needs the hierarchy that names its columns")
            true, predicted = list(as_labels(true)), list(as_labels(predicted))
        hierarchy = Hierarchy.from_labels(true if is_indicator(true) else true + predicted)
    evaluation = Evaluation(hierarchy, train_counts, beta, minority)
    evaluation.update(true, predicted, scores)
    return evaluation.result()


class Evaluation:
    """Collects batches of answers, and gives every metric as a fraction.

    True and predicted labels both gain their ancestors. A true label that the hierarchy lacks
    counts as a miss. A ratio with nothing to divide by is 0.

    Args:
        train_counts: Each label's number of training examples, for ``by_frequency``.
        beta: The weight of recall in ``h_fbeta``.
        minority: The labels of ``minority_f1``. ``None`` finds them by ``train_counts``.
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        train_counts: np.ndarray | None = None,
        beta: float = 1.0,
        minority: Any = None,
    ):
        if train_counts is not None and np.shape(train_counts) != (len(hierarchy),):
            raise InputError(
                f"train_counts must have a number for each of the {len(hierarchy)} labels, "
                f"not shape {np.shape(train_counts)}"
            )
        self.hierarchy, self.train_counts, self.beta = hierarchy, train_counts, beta
        self.minority: np.ndarray | None = None
        if train_counts is not None or minority is not None:
            self.minority = minority_columns(hierarchy, np.asarray(train_counts), minority)
        self.documents = 0
        self._counts = np.zeros((3, len(hierarchy)), np.int64)  # hits, true, predicted
        self._unknown: dict[Label, np.ndarray] = defaultdict(lambda: np.zeros(3, np.int64))
        self._first_errors = np.zeros(len(hierarchy))
        self._sums: dict[str, float] = defaultdict(float)
        self._branch: Counter[str] = Counter()
        self._confusions = ConfusionCounts(hierarchy)
        self._columns = ColumnScores(hierarchy)

    def update(self, true: Any, predicted: Any, scores: Any = None, raw_scores: Any = None) -> None:
        """Add a batch: label lists or indicator matrices, and ``[docs, L]`` scores.

        ``scores`` are ranked. The violation rates are those of ``raw_scores``, the scores before
        decoding, if given, and else of ``scores``.
        """
        (gold, gold_unknown), (said, said_unknown) = self._encode(true), self._encode(predicted)
        if gold.shape != said.shape:
            raise InputError(f"{gold.shape[0]} rows of true labels, {said.shape[0]} predicted")
        scores, raw_scores = (_checked(x, gold.shape) for x in (scores, raw_scores))
        hits = gold.multiply(said)
        self.documents += gold.shape[0]
        self._counts += [side.sum(axis=0) for side in (hits, gold, said)]
        sizes = np.array([np.diff(side.indptr) for side in (hits, gold, said)])
        for row in sorted(gold_unknown.keys() | said_unknown.keys()):
            wanted, given = gold_unknown.get(row, []), said_unknown.get(row, [])
            for label in dict.fromkeys(wanted + given):
                counts = [label in wanted and label in given, label in wanted, label in given]
                self._unknown[label] += counts
                sizes[:, row] += counts
        sums = {
            "exact_match": (2 * sizes[0] == sizes[1] + sizes[2]).sum(),
            "h_f1_per_document": prf(sizes)[2].sum(),
        }
        if scores is not None:
            sums |= ranking_sums(gold, sizes[1], scores)
        if scores is not None or raw_scores is not None:
            sums |= violation_sums(scores if raw_scores is None else raw_scores, self.hierarchy)
        for name, value in sums.items():
            self._sums[name] += float(value)
        self._count_errors(gold, said, hits)
        self._columns.update(gold, said, gold_unknown)

    def result(self) -> dict[str, Any]:
        """Return the metrics. ``macro_f1`` is over the labels in the true data."""
        if not self.documents:
            raise InputError("there are no documents to evaluate")
        counts, depth, unseen = self._all_counts(), self.hierarchy.depth, len(self._unknown)
        depth = np.append(depth, [len(prefixes(label)) - 1 for label in self._unknown]).astype(int)
        overall = summary(counts)
        precision, recall = overall["micro_precision"], overall["micro_recall"]
        hits, true, said = counts.sum(axis=1)
        leaves = np.append(self.hierarchy.is_leaf, np.zeros(unseen, bool))
        at_leaves = summary(counts[:, leaves])
        shared = self._shared_precision()[self.hierarchy.is_leaf & (self._counts[1] > 0)]
        result = {
            "documents": self.documents,
            **overall,
            "macro_f1_all": float(prf(counts)[2].mean()),
            "break_even": (precision + recall) / 2,
            "h_precision": precision,
            "h_recall": recall,
            "h_f1": overall["micro_f1"],
            "h_fbeta": float(ratio((1 + self.beta**2) * hits, self.beta**2 * true + said)),
            **{name: total / self.documents for name, total in self._sums.items()},
            "right_branch": float(ratio(self._branch["near"], self._branch["wrong"])),
            "leaf_micro_f1": at_leaves["micro_f1"],
            "leaf_micro_precision": at_leaves["micro_precision"],
            "leaf_shared_precision": float(ratio(shared.sum(), len(shared))),
            "unknown_labels": sum(int(count[1] > 0) for count in self._unknown.values()),
            "levels": [
                {"level": level + 1, **summary(counts[:, depth == level])}
                for level in range(depth.max() + 1)
            ],
        }
        if self.train_counts is not None:
            examples = np.append(self.train_counts, np.zeros(unseen))
            band = np.digitize(examples, list(FREQUENCY_BANDS.values())) - 1
            result["by_frequency"] = [
                {"train_examples": name, **summary(counts[:, band == i])}
                for i, name in enumerate(FREQUENCY_BANDS)
                if counts[:, band == i].any()
            ]
        if self.minority is not None:
            rare = summary(counts[:, self.minority])
            result["minority_labels"] = rare["labels"]
            for name in ("precision", "recall", "f1"):
                result[f"minority_{name}"] = rare[f"macro_{name}"] if rare["labels"] else None
        if columns := self._columns.result(counts, self._unknown, self.documents):
            result["columns"] = columns
        return result

    def per_label(self) -> list[dict[str, Any]]:
        """Return a row for each label that was true or predicted at least once."""
        counts, labels = self._all_counts(), [*self.hierarchy.labels, *self._unknown]
        names = ("hits", "support", "predicted", "precision", "recall", "f1")
        columns = zip(*counts.tolist(), *(x.tolist() for x in prf(counts)), strict=True)
        return [
            {"label": label, **dict(zip(names, values, strict=True))}
            for label, values in zip(labels, columns, strict=True)
            if any(values)
        ]

    def confusions(self) -> Confusions:
        """Return ``{parent: {(true, predicted): count}}``; see ``ConfusionCounts``."""
        return self._confusions.result()

    def _encode(self, labels: Any) -> tuple[csr_array, dict[int, list[Label]]]:
        """The indicator matrix, and by row the labels that have no column."""
        if is_indicator(labels):
            return self.hierarchy.encode(labels), {}
        rows: list[list[int]] = []
        unknown: dict[int, list[Label]] = {}
        for row, own in enumerate(as_labels(labels)):
            rows.append([])
            for columns, missing in map(self.hierarchy.resolve, own):
                rows[row] += columns
                if missing:
                    unknown.setdefault(row, []).extend(missing)
        return self.hierarchy.close(indicator(rows, len(self.hierarchy))), unknown

    def _count_errors(self, gold: csr_array, said: csr_array, hits: csr_array) -> None:
        hierarchy, wrong = self.hierarchy, said - hits
        self._confusions.update(hits, gold - hits, wrong)
        under_wrong = wrong.multiply(wrong @ hierarchy.children != 0)
        self._first_errors += (wrong - under_wrong).sum(axis=0)
        answers = hierarchy.most_specific(said).multiply(wrong).tocoo()
        true_ancestors = hierarchy.ancestors[answers.col].multiply(gold[answers.row]).sum(axis=1)
        self._branch.update(wrong=answers.nnz, near=int(np.count_nonzero(true_ancestors)))

    def _shared_precision(self) -> np.ndarray:
        """A leaf's precision when each mistake is shared among the leaves below where it began."""
        ancestors = self.hierarchy.ancestors
        leaves_below = self.hierarchy.is_leaf @ ancestors
        hits = self._counts[0]
        return ratio(hits, hits + ancestors @ (self._first_errors / leaves_below))

    def _all_counts(self) -> np.ndarray:
        return np.column_stack([self._counts, *self._unknown.values()])


def _checked(scores: Any, shape: tuple[int, int]) -> csr_array | None:
    matrix = None if scores is None else csr_array(scores)
    if matrix is not None and matrix.shape != shape:
        raise InputError(f"scores must have shape {shape}, not {matrix.shape}")
    return matrix
