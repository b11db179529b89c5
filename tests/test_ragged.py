import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from graphhc import ragged

ROWS = st.lists(st.lists(st.integers(-9, 9), max_size=6), max_size=6)


def flat(rows):
    offsets = ragged.offsets_of(np.array([len(row) for row in rows], int))
    return np.array([item for row in rows for item in row], int), offsets


@given(ROWS)
def test_offsets_and_row_numbers_describe_the_rows(rows):
    items, offsets = flat(rows)
    assert [items[offsets[i] : offsets[i + 1]].tolist() for i in range(len(rows))] == rows
    assert ragged.row_numbers(offsets).tolist() == [i for i, row in enumerate(rows) for _ in row]


@given(ROWS.filter(bool), st.data())
def test_select_takes_rows_in_any_order_and_more_than_once(rows, data):
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1), max_size=8))
    items, offsets = flat(rows)
    positions, lengths = ragged.select(offsets, np.array(chosen, int))
    assert items[positions].tolist() == [item for i in chosen for item in rows[i]]
    assert lengths.tolist() == [len(rows[i]) for i in chosen]


@given(ROWS, st.integers(0, 4), st.sampled_from([1, 1e-4, 1e6]), st.sampled_from([0, 500]))
def test_best_of_rows_is_a_stable_sort_of_each_row(rows, k, scale, long):
    rows.insert(len(rows) // 2, np.random.default_rng(k).integers(-99, 99, long).tolist())
    items, offsets = flat(rows)
    expected = []
    for row in rows:
        best = sorted(range(len(row)), key=lambda i: -row[i])[:k]
        expected += [i in best for i in range(len(row))]
    assert ragged.best_of_rows(ragged.row_numbers(offsets), items * scale, k).tolist() == expected


@given(st.sets(st.integers(0, 9)), st.lists(st.integers(-1, 10)))
def test_find_gives_a_position_or_minus_one(keys, wanted):
    keys = sorted(keys)
    found = ragged.find(np.array(keys, int), np.array(wanted, int))
    assert found.tolist() == [keys.index(x) if x in keys else -1 for x in wanted]
