"""Time each model's methods and each command on a small and a large synthetic corpus, as Markdown.

A neural model trains for one epoch. A method's time leaves out imports, and a command's is that of
the whole process.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import seconds, times
from benchmarks.synthetic import Corpus, Generator, Shape
from benchmarks.tables import markdown
from graphhc import create, load
from graphhc.estimators.registry import MODELS

SHAPES = {"small": Shape(200, labels=20, words=20), "large": Shape(10_000, labels=500, words=20)}
_METHODS = ["Fit, s", "Predicted/s", "One text, ms", "Explain, ms", "Save, s", "Load, s"]
_COMMANDS = {
    "train": "train train.jsonl --out run --model {model} {settings}",
    "predict": "predict run test.jsonl",
    "evaluate": "evaluate run test.jsonl",
    "explain": "explain run text",
    "report": "report run",
    "compare": "compare --train train.jsonl --test test.jsonl --models {model} {settings}",
    "models": "models",
    "datasets": "datasets",
}


def corpora(shape: Shape) -> tuple[Corpus, Corpus]:
    """Return a training set and a fifth as many test texts, with labels as paths."""
    generator = Generator(shape, seed=1)

    def path(label: int) -> list[str]:
        return [*path(generator.parents[label]), f"l{label}"] if label >= 0 else []

    drawn = map(generator.corpus, (shape.documents, shape.documents // 5))
    train, test = (Corpus(x, [list(map(path, labels)) for labels in y]) for x, y in drawn)
    return train, test


def methods(name: str, train: Corpus, test: Corpus, folder: Path) -> list[str]:
    """Return a row of ``_METHODS``. Predictions are those of the loaded model."""
    model = create(name, **_one_epoch(name))
    fit, save = seconds(model.fit, *train), seconds(model.save, folder / "model")
    opening, model = seconds(load, folder / "model"), load(folder / "model")
    one = median(times(model.predict_labels, [[text] for text in test.texts[:30]], budget=1))
    explain = median(times(model.explain, test.texts[:10], budget=1))
    rate = len(test.texts) / min(times(model.predict_labels, [test.texts] * 2, budget=2))
    rest = f"{1000 * one:.1f}", f"{1000 * explain:.0f}", f"{save:.2f}", f"{opening:.2f}"
    return [f"{fit:.1f}", f"{rate:,.0f}", *rest]


def commands(name: str, train: Corpus, test: Corpus, folder: Path) -> list[str]:
    """Return the seconds of each of ``_COMMANDS``."""
    for split, corpus in {"train": train, "test": test}.items():
        rows = (json.dumps({"text": x, "labels": y}) for x, y in zip(*corpus, strict=True))
        (folder / f"{split}.jsonl").write_text("\n".join(rows))
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    start = [sys.executable, Path(__file__).resolve().parents[1] / "run.py"]
    settings = "--set epochs=1" if _one_epoch(name) else ""
    lines = (line.format(model=name, settings=settings) for line in _COMMANDS.values())
    return [f"{seconds(run, start + line.split()):.1f}" for line in lines]


def _one_epoch(name: str) -> dict[str, int]:
    return {"epochs": 1} if hasattr(create(name), "epochs") else {}


def main(arguments: list[str] | None = None) -> int:
    """Measure the models that are named, and print the table."""
    parser = argparse.ArgumentParser("python -m benchmarks.timing", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all")
    parser.add_argument("--commands", action="store_true", help="time these, not the methods")
    parser.add_argument("--size", choices=SHAPES, action="append", help="default: both")
    options = parser.parse_args(arguments)
    measure, titles = (commands, _COMMANDS) if options.commands else (methods, _METHODS)
    import_module("torch._dynamo")  # or the first optimiser would, on the clock
    data, rows = {size: corpora(SHAPES[size]) for size in options.size or SHAPES}, []
    for name in options.models or MODELS:
        figures = []
        for train, test in data.values():
            with TemporaryDirectory() as folder:
                figures.append(measure(name, train, test, Path(folder)))
        rows.append([name, *map(" / ".join, zip(*figures, strict=True))])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    print(f"Synthetic data: {' / '.join(data)}.\n\n{markdown(['Model', *titles], rows)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
