"""Make a data set of a user's own files."""

import logging
import re
from pathlib import Path

from graphhc.data.cells import composed, format_label, steps_of
from graphhc.data.hierarchy_files import describe, read_hierarchy
from graphhc.data.matching import match_labels
from graphhc.data.options import ReadOptions
from graphhc.data.readers import read_rows
from graphhc.data.records import Dataset, Record, Row
from graphhc.data.splits import shorten
from graphhc.data.streams import name_of, naming
from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy, Label
from graphhc.text.tokenizer import normalised

logger = logging.getLogger(__name__)


def load_files(
    train: str | Path,
    valid: str | Path | None = None,
    test: str | Path | None = None,
    hierarchy: str | Path | Hierarchy | None = None,
    options: ReadOptions | None = None,
    max_words: int | None = None,
    descriptions: str | Path | None = None,
) -> Dataset:
    """Read and check every file now, so that no mistake waits until training is over.

    With a ``hierarchy``, a label that it lacks is an error in any split. Without one, the training
    labels make the hierarchy, and any other label counts as a miss.
    """
    options = options or ReadOptions()
    rows = list(read_rows(train, options))
    _check_texts(name_of(train), rows)
    strict = hierarchy is not None
    if hierarchy is None:
        with naming(name_of(train)):
            tree = Hierarchy.from_labels([record.labels for _, record in rows])
    elif isinstance(hierarchy, Hierarchy):
        tree = hierarchy
    else:
        labels = (label for _, record in rows for label in record.labels)
        names = {x for label in labels for x in (label if isinstance(label, list) else [label])}
        used = {composed(str(name)) for name in names}
        tree = read_hierarchy(hierarchy, encoding=options.encoding, used=used)
        if any(isinstance(name, int) for name in names):
            tree = _with_integers(tree)
    _warn_of_twins(name_of(train if isinstance(hierarchy, Hierarchy) else hierarchy or train), tree)
    if descriptions:
        tree = describe(tree, descriptions, options.encoding)
    if not strict and not tree.has_paths and all(len(record.labels) > 1 for _, record in rows):
        logger.warning("%s: with no --hierarchy file, its label names are a flat set", train)

    def read(path: str | Path | None) -> list[Record] | None:
        if path is None:
            return None
        found = rows if path == train else read_rows(path, options)
        return list(match_labels(name_of(path), found, tree, strict))

    train_records, valid_records, test_records = map(read, (train, valid, test))
    dataset = Dataset(
        name=Path(name_of(train)).name,
        task=f"texts and labels of {name_of(train)}",
        train=train_records or [],
        valid=valid_records,
        test=test_records,
        test_size=len(test_records or ()),
        hierarchy=tree if strict or descriptions else None,
    )
    return shorten(dataset, max_words)


def _check_texts(name: str, rows: list[Row]) -> None:
    """Catch the signs of a wrong column."""
    empty = [place for place, record in rows if not "".join(record.text).strip()]
    if len(empty) == len(rows):
        raise InputError(f"{name}: every text is empty")
    if empty:
        logger.warning("%s: no text; %d such row(s) kept", empty[0], len(empty))
    texts = {str(record.text) for _, record in rows}
    if len({str(record.labels) for _, record in rows}) > 2 * len(texts):
        logger.warning("%s: only %d different texts; are the columns swapped?", name, len(texts))


def _warn_of_twins(name: str, hierarchy: Hierarchy) -> None:
    """``Food``, ``food`` and ``Food.`` are three labels, which is seldom what was meant."""
    first: dict[tuple[str, ...], Label] = {}
    for label in hierarchy.labels:
        *above, last = steps_of(label)
        words = normalised("NFKC", last).casefold().rstrip(". ").split()
        if (twin := first.setdefault((*above, " ".join(words)), label)) != label:
            logger.warning(
                "%s: %r and %r look alike, but are kept as two labels",
                *(name, format_label(twin), format_label(label)),
            )
            return


def _with_integers(hierarchy: Hierarchy) -> Hierarchy:
    """A hierarchy file holds strings. Where the data's labels are integers, they stay integers."""

    def convert(name: str) -> str | int:
        return int(name) if re.fullmatch("0|-?[1-9][0-9]{0,99}", name) else name

    data = hierarchy.to_dict()
    data["labels"] = [
        list(map(convert, label)) if hierarchy.has_paths else convert(label)
        for label in data["labels"]
    ]
    return Hierarchy.from_dict(data)
