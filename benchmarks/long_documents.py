"""Train each row of configs/long-documents.yaml on one folder, and print accuracy, time and memory.

Each fit and each scoring has a fresh process, so peak memory is its own. The last three columns are
the seconds to label one text of 2,000 words, one of 20,000, and that one among 1,000 texts of five
words. What the results folder already holds is not measured again.
"""

import argparse
import sys
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter

from benchmarks.measure import (
    Result,
    in_own_process,
    peak_mb,
    read_split,
    seconds,
    split_file,
    times,
)
from graphhc import create, evaluate, load
from graphhc.errors import InputError
from graphhc.experiments import folders, tables
from graphhc.experiments.config import Config, find_config

_SCORES = ("micro_f1", "macro_f1")
_COSTS = {
    "fit_seconds": ("Fit, s", ".0f"),
    "fit_mb": ("Fit, MB", ",.0f"),
    "predict_seconds": ("Test, s", ".2f"),
    "predict_mb": ("Test, MB", ",.0f"),
    "short": ("2,000 words, s", ".3f"),
    "long": ("20,000, s", ".3f"),
    "mixed": ("Mixed, s", ".3f"),
}


def fit(folder: Path, saved: Path, config: Config, name: str) -> Result:
    """Fit a row's model and save it."""
    variant = config.variants([name], {})[name]  # here, since it may import torch
    model = create(variant.model, **{"random_state": 0, **variant.params})
    train, valid = (read_split(folder, name) for name in ("train", "valid"))
    result = {"fit_seconds": seconds(model.fit, *train, valid), "fit_mb": peak_mb()}
    model.save(saved)
    return result


def score(folder: Path, saved: Path) -> Result:
    """Score the saved model on the test split, and time it on texts made of that split's words."""
    model, test = load(saved), read_split(folder, "test")
    start = perf_counter()
    said = model.predict(test.texts)
    result = {"predict_seconds": perf_counter() - start, "predict_mb": peak_mb()}
    metrics = evaluate(test.labels, said, model.hierarchy_)
    words = [*islice(cycle(" ".join(test.texts).split()), 20_000)]
    long, short = " ".join(words), [" ".join(words[i : i + 5]) for i in range(0, 5000, 5)]
    batches = {"short": [" ".join(words[:2000])], "long": [long], "mixed": [long, *short]}
    result |= {key: min(times(model.predict, [x] * 5, budget=1)) for key, x in batches.items()}
    return result | {key: metrics[key] for key in _SCORES}


def main(arguments: list[str] | None = None) -> int:
    """Measure what is missing, and print the table."""
    parser = argparse.ArgumentParser("python -m benchmarks.long_documents", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="has train, valid and test JSON Lines")
    add("--out", type=Path, required=True, help="where the models and their figures go")
    add("--config", default="long-documents", help="names the models (default: %(default)s)")
    add("--models", help="only these rows, with commas between")
    options = parser.parse_args(arguments)
    table = [["Model", *map(tables.title, _SCORES), *(title for title, _ in _COSTS.values())]]
    try:
        split_file(options.folder, "test")
        config = find_config(options.config)
        names = options.models.split(",") if options.models else config.models
        for name in names:
            result: Result = {}
            steps: dict[Callable, tuple] = {fit: (config, name), score: ()}
            for step, more in steps.items():
                kept = options.out / f"{name}-{step.__name__}.json"
                if not kept.exists():
                    found = in_own_process(step, options.folder, options.out / name, *more)
                    folders.write_json(kept, found)
                result |= folders.read_json(kept)
            costs = (format(result[key], form) for key, (_, form) in _COSTS.items())
            table.append([name, *(tables.percent(result[key]) for key in _SCORES), *costs])
    except InputError as error:
        parser.error(str(error))
    print(tables.markdown(table))
    return 0


if __name__ == "__main__":
    sys.exit(main())
