"""Rows of unequal length, kept as one flat array and the offsets at which the rows start."""

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Return where each row starts, and last the total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def row_numbers(offsets: np.ndarray) -> np.ndarray:
    """Return the row of each flat item."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def select(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat positions of the items of ``rows``, and each of those rows' length."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return shifts + np.arange(len(shifts)), lengths


def places_in_rows(rows: np.ndarray) -> np.ndarray:
    """Return each item's place in its row. ``rows`` is sorted."""
    return np.arange(len(rows)) - offsets_of(np.bincount(rows))[rows]


def best_of_rows(rows: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    """Mark the ``k`` highest values in each row. ``rows`` is sorted; the earlier wins a tie."""
    lengths = np.bincount(rows)
    best = np.ones(len(rows), bool)
    if len(rows) > 8 * k * len(lengths) > 0:  # most values are then not worth sorting
        best = ~(values < _floors(lengths, values, k).repeat(lengths))
    crowded = (best & (lengths > k).repeat(lengths)).nonzero()[0]
    if len(crowded):
        rows, values = rows[crowded], values[crowded].astype(np.float64)
        order = (rows - values / (2 * np.abs(values).max() + 1)).argsort(kind="stable")
        best[crowded[order]] = places_in_rows(rows) < k
    return best


def _floors(lengths: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    """A value that ``k`` of each long row's reach: the lowest peak of its ``k`` stretches."""
    starts = offsets_of(lengths)[:-1, None] + lengths[:, None] * np.arange(k) // k
    peaks = np.maximum.reduceat(values, starts.ravel()).reshape(-1, k)
    return np.where(lengths > k, peaks.min(axis=1), -np.inf)


def find(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the position of each wanted value among the sorted ``keys``, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    at = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1)
