"""Fit one system on one folder, score it and time it. Each call needs a process of its own."""

import os
import resource
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks.systems import SYSTEMS, Split, System, with_ancestors
from graphhc.data import ReadOptions, read_records
from graphhc.errors import InputError

Result = dict[str, Any]


def split_file(folder: Path, name: str) -> Path:
    """Find ``train``, ``valid`` or ``test`` as JSON Lines, gzipped or plain."""
    for path in (folder / f"{name}.jsonl.gz", folder / f"{name}.jsonl"):
        if path.is_file():
            return path
    raise InputError(f"{folder}: has no {name}.jsonl.gz or {name}.jsonl")


def read_split(folder: Path, name: str) -> Split:
    """Read a split. A label that is a plain name becomes a path of one step."""
    records = list(read_records(split_file(folder, name), ReadOptions()))
    labels = [[x if isinstance(x, list) else [x] for x in record.labels] for record in records]
    texts = [r.text if isinstance(r.text, str) else " ".join(r.text) for r in records]
    return Split(texts, labels)


def f1_scores(true: list[set], said: list[set]) -> tuple[float, float]:
    """Return micro-F1 and macro-F1 in percent. The second is over the labels that are true."""
    hits = Counter(label for a, b in zip(true, said, strict=True) for label in a & b)
    gold, given = (Counter(label for labels in side for label in labels) for side in (true, said))
    macro = sum(hits[label] / (count + given[label]) for label, count in gold.items()) / len(gold)
    return 200 * hits.total() / (gold.total() + given.total()), 200 * macro


def measure(
    folder: Path, name: str, split: str, seed: int, threads: int, pairs: bool, to_beat: float
) -> Result | None:
    """Return one setting's figures, or ``None`` if its validation micro-F1 is not above to_beat."""
    for stream in (1, 2):  # Omikuji draws progress bars from Rust, with no switch
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for module in SYSTEMS[name].imports:
        import_module(module)
    train, valid, scored = (read_split(folder, part) for part in ("train", "valid", split))
    with TemporaryDirectory() as scratch:
        system = SYSTEMS[name](seed, threads, pairs, Path(scratch))
        fit_seconds = seconds(system.fit, train, valid)
        valid_micro_f1 = _score(system, valid)[0]
        if valid_micro_f1 <= to_beat:
            return None
        micro_f1, macro_f1 = _score(system, scored)  # also the warm-up
        batch = times(system.predict, [scored.texts] * 3, budget=3)
        singles = times(system.predict, [[text] for text in scored.texts[:200]], budget=0.5)
    return {
        "pairs": pairs,
        "valid_micro_f1": valid_micro_f1,
        "micro_f1": micro_f1,
        "macro_f1": macro_f1,
        "fit_seconds": fit_seconds,
        "total_seconds": fit_seconds + min(batch),
        "documents_a_second": len(scored.texts) / min(batch),
        "latency_ms": 1000 * median(singles),
        "peak_mb": peak_mb(),
    }


def in_own_process(call: Callable, *arguments: Any) -> Any:
    """Make a call in a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(call, *arguments).result()


def peak_mb() -> float:
    """Return the most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def _score(system: System, split: Split) -> tuple[float, float]:
    answers = system.predict(split.texts)
    paths = [x if isinstance(x, tuple) else (x,) for x in system.hierarchy.labels]
    said = [{paths[c] for c in answers.indices[a:b]} for a, b in pairwise(answers.indptr)]
    return f1_scores([with_ancestors(labels) for labels in split.labels], said)


def seconds(call: Callable, *arguments: Any) -> float:
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


def times(call: Callable, inputs: list, budget: float) -> list[float]:
    """Time a call on each input, until the budget of seconds is spent."""
    taken: list[float] = []
    for given in inputs:
        taken.append(seconds(call, given))
        if sum(taken) > budget:
            break
    return taken
