"""Apply a trained model to a stream of records, a bounded batch at a time."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, tee
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from tqdm import tqdm

from graphhc.data.records import Record
from graphhc.estimators.base import HierarchicalClassifier
from graphhc.estimators.examples import chunks
from graphhc.text.tokenizer import Text

Answers = list[list[tuple[Any, float]]]


def batches(records: Iterable[Record]) -> Iterator[tuple[list[Record], list[Text]]]:
    """Yield runs of records, each with its texts."""
    records, ahead = tee(records)
    for texts in chunks(record.text for record in ahead):
        yield list(islice(records, len(texts))), texts


def progress(action: str, total: int | None, shown: bool) -> tqdm:
    """A bar on standard error that appears after a second, and seldom redraws itself in a log."""
    pause = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        desc=action, total=total, unit=" texts", delay=1, mininterval=pause, disable=not shown
    )


def predictions(
    model: HierarchicalClassifier,
    records: Iterable[Record],
    top_k: int | None = None,
    verbose: bool = False,
) -> Iterator[tuple[Record, list[Any], list[float]]]:
    """Yield each record with its labels and their scores, in the order of the input."""
    with progress("Predicting", None, verbose) as bar:
        for batch, texts in batches(records):
            answers = best_answers(model, texts, top_k) if top_k else model.predict_scored(texts)
            for record, answer in zip(batch, answers, strict=True):
                yield record, [label for label, _ in answer], [score for _, score in answer]
            bar.update(len(batch))


def best_answers(model: HierarchicalClassifier, texts: list[Text], k: int) -> Answers:
    """Each text's ``k`` likeliest answers, whatever the threshold, the highest score first.

    An answer is a leaf, or an inner label at which a training example ended. An inner label
    competes with the part of its score that its children leave, or it would always beat them.
    """
    hierarchy, scores = model.hierarchy_, model.predict_proba(texts)
    own = csr_array((scores - scores @ hierarchy.parents).multiply(model.decoder_.may_end))
    answers = []
    for row, (start, end) in enumerate(pairwise(own.indptr.tolist())):
        best = start + np.argsort(-own.data[start:end], kind="stable")[:k]
        span = slice(scores.indptr[row], scores.indptr[row + 1])
        columns, values = scores.indices[span], scores.data[span]
        chosen = np.isin(columns, own.indices[best[own.data[best] > 0]])
        ranked = sorted(zip((-values[chosen]).tolist(), columns[chosen].tolist(), strict=True))
        answers.append(
            [(x, -score) for score, at in ranked for x in hierarchy.written(at, model.paths_)]
        )
    return answers
