"""Make new splits from a data set's records: held-out shares, folds and short texts."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from graphhc.data.records import Dataset, Record, Stream
from graphhc.errors import InputError
from graphhc.text.tokenizer import first_words

logger = logging.getLogger(__name__)


def hold_out(records: list[Record], share: float) -> tuple[list[Record], list[Record]]:
    """Split off a share of the records, the same ones on every run and machine."""
    draw = random.Random(0).random  # the one method that Python promises never to change
    order = sorted(range(len(records)), key=lambda _: draw())
    held = set(order[: int(share * len(records))])
    return [r for i, r in enumerate(records) if i not in held], [records[i] for i in sorted(held)]


def folds(dataset: Dataset, k: int, seed: int = 0) -> Iterator[Dataset]:
    """Pool all splits, and make each of ``k`` parts the test set in turn.

    Records that share an id stay in one part. Parts are dealt in the order of the labels, so that
    each label is spread about evenly.
    """
    records = list(chain(dataset.train, dataset.valid or (), dataset.test or ()))
    by_id = defaultdict(list)
    for index, record in enumerate(records):
        by_id[index if record.id in (None, "") else str(record.id)].append(index)
    groups = list(by_id.values())
    if not 2 <= k <= len(groups):
        raise InputError(f"{dataset.name}: folds must number from 2 to {len(groups)}, not {k}")
    random.Random(seed).shuffle(groups)
    groups.sort(key=lambda group: str(records[group[0]].labels))
    for fold in range(k):
        held = set(chain.from_iterable(groups[fold::k]))
        yield replace(
            dataset,
            task=f"{dataset.task}; fold {fold + 1} of {k}",
            train=[record for index, record in enumerate(records) if index not in held],
            valid=None,
            test=[records[index] for index in sorted(held)],
            test_size=len(held),
        )


def shorten(dataset: Dataset, max_words: int | None) -> Dataset:
    """Cut every text of every split to its first ``max_words`` words."""
    if max_words is None:
        return dataset
    if max_words < 1:
        raise InputError(f"--max-words must be at least 1, not {max_words}")
    if not dataset.word_order:
        logger.warning("%s has no word order: its first words are not its opening", dataset.name)

    def cut(records: Iterable[Record]) -> Iterator[Record]:
        return (record._replace(text=first_words(record.text, max_words)) for record in records)

    test = dataset.test
    return replace(
        dataset,
        task=f"{dataset.task}; first {max_words} words",
        train=list(cut(dataset.train)),
        valid=None if dataset.valid is None else list(cut(dataset.valid)),
        test=None if test is None else Stream(lambda: cut(test)),
    )
