"""Score a model on labelled records as they stream by, and write the results out."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scipy.sparse import csr_array

from graphhc.data.cells import format_label
from graphhc.data.records import Record
from graphhc.estimators.base import HierarchicalClassifier
from graphhc.experiments import folders
from graphhc.experiments.applying import batches, progress
from graphhc.experiments.tables import write_csv
from graphhc.labels import as_label, display
from graphhc.metrics import Evaluation, evaluate

EXAMPLES = 12
"""How many of the scored documents are kept for the report."""

_LABEL_COLUMNS = ("support", "predicted", "hits", "precision", "recall", "f1")


class Scoring:
    """A model's running results on one split.

    Args:
        size: The number of documents to come, if known. Examples are taken evenly among them.
    """

    def __init__(self, model: HierarchicalClassifier, size: int | None = None):
        self.model, self.size = model, size
        named = getattr(model, "minority", None)
        self.evaluation = Evaluation(model.hierarchy_, model.label_counts_, minority=named)
        self.examples: list[dict[str, Any]] = []
        self.seconds: float | None = None
        self._wanted = sorted({i * size // EXAMPLES for i in range(EXAMPLES)}) if size else []

    def predict(self, records: Iterable[Record], verbose: bool = False) -> None:
        """Score records. Only the model's own work counts towards ``seconds``."""
        self.seconds = 0.0
        with progress("Scoring", self.size, verbose) as bar:
            for batch, texts in batches(records):
                start = time.perf_counter()
                raw = self.model.decision_function(texts)
                self.seconds += time.perf_counter() - start
                self.seconds += self.add(batch, raw)
                bar.update(len(batch))

    def add(self, batch: list[Record], raw: csr_array) -> float:
        """Count a batch whose raw scores are known, and return the seconds that decoding took."""
        start = time.perf_counter()
        decoded = self.model.decode(raw)
        seconds = time.perf_counter() - start
        done = self.evaluation.documents
        for row in (at - done for at in self._wanted if 0 <= at - done < len(batch)):
            self.examples.append(self._example(batch[row], decoded.indicator[[row]]))
        true = [record.labels for record in batch]
        self.evaluation.update(true, decoded.indicator, decoded.scores, raw_scores=raw)
        return seconds

    def metrics(self) -> dict[str, Any]:
        """Return every metric, with the decoding rule that gave the answers."""
        model = self.model
        decoder = model.decoder_.using(model.decoding, model.threshold, model.top_k)
        cut = "top_k" if decoder.rule == "top-k" else "threshold"
        decoding = {"rule": decoder.rule, cut: getattr(decoder, cut)}
        return {"decoding": decoding, "predict_seconds": self.seconds, **self.evaluation.result()}

    def write(self, folder: Path, metrics: dict[str, Any]) -> None:
        """Write the scores by label, the confusion matrix at each parent, and the metrics."""
        by_label = (
            [format_label(row["label"]), *(round(row[key], 4) for key in _LABEL_COLUMNS)]
            for row in self.evaluation.per_label()
        )
        write_csv(folder / folders.LABELS, ["label", *_LABEL_COLUMNS], by_label)
        confusions = (
            ["" if label is None else format_label(label) for label in (parent, *pair)] + [count]
            for parent, pairs in self.evaluation.confusions().items()
            for pair, count in pairs.items()
        )
        write_csv(folder / folders.CONFUSIONS, ["parent", "true", "predicted", "count"], confusions)
        folders.write_json(folder / folders.METRICS, metrics)

    def details(self) -> dict[str, Any]:
        """Return what the report shows beyond the metrics. A label's parent is a row number."""
        hierarchy, rows = self.model.hierarchy_, self.evaluation.per_label()
        position = {row["label"]: i for i, row in enumerate(rows)}
        above = {hierarchy.labels[c]: hierarchy.labels[p] for p, c in hierarchy.edges.T.tolist()}
        labels = []
        for row in rows:
            label = row["label"]
            name, parent = (label[-1], label[:-1]) if isinstance(label, tuple) else (label, None)
            labels.append(
                {
                    "name": str(name),
                    "description": hierarchy.descriptions.get(label),
                    "parent": position.get(above.get(label, parent)),
                    **{key: row[key] for key in ("support", "predicted", "f1")},
                }
            )
        mistaken = {
            (position[true], position[said]): count
            for pairs in self.evaluation.confusions().values()
            for (true, said), count in pairs.items()
            if true != said and None not in (true, said)
        }
        worst = sorted(mistaken, key=lambda pair: -mistaken[pair])[:20]
        return {
            "history": getattr(self.model, "history_", []),
            "confusions": [[*pair, mistaken[pair]] for pair in worst],
            "examples": self.examples,
            "labels": labels,
        }

    def _example(self, record: Record, predicted: csr_array) -> dict[str, Any]:
        hierarchy = self.model.hierarchy_
        return {
            "text": record.text,
            "true": [display(as_label(label)) for label in record.labels],
            "predicted": [display(as_label(label)) for label in hierarchy.decode(predicted)[0]],
            "f1": evaluate([record.labels], predicted, hierarchy)["micro_f1"],
        }
