"""Time and peak memory of the default model on synthetic corpora of several sizes, as Markdown.

Each size has a fresh process, which fits for one epoch, saves, loads, predicts and scores. The
epoch includes its validation. The fit also includes reading the texts, the linear model and tuning.
Peak memory is the whole process's, with the corpus. In brackets is the multiple of the base's time.
"""

import argparse
import json
import sys
import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks.measure import Result, in_own_process, peak_mb, seconds
from benchmarks.synthetic import Generator, Shape
from benchmarks.tables import markdown
from graphhc import GraphHCClassifier, evaluate, load
from graphhc.experiments.config import parse_assignments

BASE = Shape(documents=10_000, labels=2_200)
SHAPES = {
    "base": BASE,
    "documents": replace(BASE, documents=10 * BASE.documents),
    "labels": replace(BASE, labels=10 * BASE.labels),
    "words": replace(BASE, words=10 * BASE.words),
    "short-texts": Shape(documents=500_000, labels=22_000),
    "extreme": Shape(documents=490_000, labels=670_000, answers=5.45, flat=True),
}
_TENFOLD = ("documents", "labels", "words")
_OTHER_TEXTS = 5_000  # for validation, and as many for testing


class _Timed(GraphHCClassifier):
    def _train(self, *arguments: Any) -> Any:
        start = perf_counter()
        history = super()._train(*arguments)
        self.epoch_seconds_ = (perf_counter() - start) / len(history)
        return history


def measure(shape: Shape, params: dict[str, Any]) -> Result:
    """Return the figures of one size."""
    import_module("torch._dynamo")  # or the first optimiser would, on the clock
    warnings.filterwarnings("ignore", ".* labels have no training example")
    generator, others = Generator(shape), min(_OTHER_TEXTS, shape.documents // 10)
    train, valid, test = map(generator.corpus, (shape.documents, others, _OTHER_TEXTS))
    model = _Timed(generator.hierarchy(), **{"epochs": 1, **params})
    result = {"fit": seconds(model.fit, *train, valid), "epoch": model.epoch_seconds_}
    with TemporaryDirectory() as folder:
        result["save"] = seconds(model.save, folder)
        del model
        start = perf_counter()
        model = load(folder)
        model.predict(test.texts[:1])  # works out the labels' vectors
        result["load"] = perf_counter() - start
    result["predict"] = min(seconds(model.predict, test.texts) for _ in range(2)) / _OTHER_TEXTS
    said, scores = model.decode(model.decision_function(test.texts))
    metrics = evaluate(test.labels, said, model.hierarchy_, scores)
    return {**metrics, **vars(shape), **result, "peak_mb": peak_mb()}


def table(results: dict[str, Result]) -> str:
    """Return a row for each size that has been measured."""
    rows = []
    for name, result in results.items():
        base = results.get("base") if name in _TENFOLD else None
        times = {key: f"{result[key]:.1f}" for key in ("epoch", "fit", "save", "load")}
        times["predict"] = f"{1 / result['predict']:,.0f}"
        for key in ("epoch", "fit", "predict") if base else ():
            times[key] += f" ({result[key] / base[key]:.1f}×)"
        sizes = [f"{result[key]:,}" for key in ("documents", "labels", "words")]
        scores = [f"{100 * result[key]:.1f}" for key in ("micro_f1", "P@1")]
        rows.append([name, *sizes, *times.values(), f"{result['peak_mb']:,.0f}", *scores])
    titles = ["Size", "Texts", "Labels", "Words", "Epoch, s", "Fit, s", "Save, s", "Load, s"]
    return markdown([*titles, "Predicted/s", "Peak MB", "Micro-F1", "P@1"], rows)


def main(arguments: list[str] | None = None) -> int:
    """Measure the sizes that are named, and print the table."""
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    add = parser.add_argument
    add("sizes", nargs="*", metavar="SIZE", help=f"of {', '.join(SHAPES)} (default: all)")
    add("--texts", type=int, help="train on this many texts, in place of the size's own number")
    add("--set", action="append", metavar="KEY=VALUE", help="a parameter, such as device=cuda")
    add("--results", type=Path, help="a JSON file that keeps the figures of earlier calls")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.sizes if name not in SHAPES]:
        parser.error(f"unknown size {unknown[0]!r}; choose from {', '.join(SHAPES)}")
    kept, params = options.results, parse_assignments(options.set)
    results = json.loads(kept.read_text()) if kept and kept.exists() else {}
    for name in options.sizes or SHAPES:
        shape = replace(SHAPES[name], documents=options.texts or SHAPES[name].documents)
        print(f"{name}: {shape}", file=sys.stderr)
        results[name] = in_own_process(measure, shape, params)
        if kept:
            kept.write_text(json.dumps(results, indent=1) + "\n")
    print(f"Synthetic data.\n\n{table(results)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
