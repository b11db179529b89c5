"""Texts and labels on their way into a model: checks, the held-out share, and chunks."""

import warnings
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_random_state

from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy
from graphhc.labels import as_labels, is_indicator, show
from graphhc.text.checks import as_texts
from graphhc.text.tokenizer import Text

CHUNK_TEXTS = 4096
CHUNK_LENGTH = 2_000_000
"""A chunk ends at this many texts, or once it has this many characters or ready tokens."""


class Examples(NamedTuple):
    """Texts with their ``[docs, L]`` 0/1 targets, ancestors included."""

    texts: list[Text]
    targets: csr_array

    def take(self, rows: np.ndarray) -> "Examples":
        """Return the examples at some row numbers."""
        return Examples([self.texts[row] for row in rows], self.targets[rows])


def as_examples(texts: Any, labels: Any, hierarchy: Hierarchy, strict: bool = True) -> Examples:
    """Check texts, encode their labels, and see that there are as many of each."""
    examples = Examples(as_texts(texts), hierarchy.encode(labels, strict))
    if len(examples.texts) != examples.targets.shape[0]:
        raise InputError(
            f"{len(examples.texts)} texts but {examples.targets.shape[0]} rows of labels"
        )
    return examples


def training_examples(texts: Any, labels: Any, given: Any) -> tuple[Examples, Hierarchy, bool]:
    """Also return the hierarchy, ``given`` or read from the labels, and whether they are paths."""
    if not isinstance(given, Hierarchy | None):
        raise InputError(
            f"hierarchy must be a Hierarchy or None, not a {type(given).__name__}; "
            "build one with Hierarchy.from_edges, from_paths or from_networkx"
        )
    labels = labels if is_indicator(labels) else list(as_labels(labels))
    hierarchy = Hierarchy.from_labels(labels) if given is None else given
    paths = hierarchy.has_paths
    if isinstance(labels, list):
        paths = any(isinstance(label, tuple) for own in labels for label in own)
    examples = as_examples(texts, labels, hierarchy)
    if not examples.targets.nnz:
        raise InputError(f"none of the {len(examples.texts)} training texts has a label")
    unused = np.flatnonzero(examples.targets.sum(axis=0) == 0)
    if len(unused):
        names = ", ".join(show(hierarchy.labels[column]) for column in unused[:5])
        warnings.warn(
            f"{len(unused)} of {len(hierarchy)} labels have no training example: "
            f"{names}{', ...' if len(unused) > 5 else ''}",
            stacklevel=3,
        )
    return examples, hierarchy, paths


def validation_examples(data: Any, hierarchy: Hierarchy, strict: bool) -> Examples:
    """Check a pair ``(texts, labels)``. Unless ``strict``, labels may be outside the hierarchy."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError("validation_data must be a pair (texts, labels)")
    try:
        valid = as_examples(data[0], data[1], hierarchy, strict)
    except InputError as error:
        raise InputError(f"validation data: {error}") from None
    if valid.texts and not valid.targets.nnz:
        raise InputError("validation data: none of its labels is in the training data")
    return valid


def hold_out(targets: csr_array, fraction: float, random_state: Any) -> np.ndarray:
    """Draw validation rows at random, leaving every label at least one training example.

    There are fewer rows than asked, or none, when too few can be spared.
    """
    if not (isinstance(fraction, Real) and 0 <= float(fraction) < 1):
        raise InputError(f"validation_fraction must be at least 0 and below 1, not {fraction!r}")
    order = check_random_state(random_state).permutation(targets.shape[0])
    by_label = targets[order].tocsc()
    last_examples = by_label.indices[by_label.indptr[1:][np.diff(by_label.indptr) > 0] - 1]
    return np.sort(np.delete(order, last_examples)[: int(fraction * len(order) + 1e-9)])


def chunks(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """Cut texts into runs of bounded size, in order."""
    chunk: list[Text] = []
    length = 0
    for text in texts:
        chunk.append(text)
        length += len(text)
        if len(chunk) == CHUNK_TEXTS or length >= CHUNK_LENGTH:
            yield chunk
            chunk, length = [], 0
    if chunk:
        yield chunk
