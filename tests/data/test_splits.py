import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphhc.data import Dataset, Record, folds
from graphhc.data.splits import hold_out, shorten
from graphhc.errors import InputError

RECORDS = [Record(f"t{i}", [i % 3], f"g{i // 2}" if i < 6 else None) for i in range(30)]
DATA = Dataset("toy", "task", RECORDS[:20], RECORDS[20:25], RECORDS[25:], 5)


@given(st.integers(2, 9), st.integers(0, 99))
def test_folds_test_each_record_once_and_keep_ids_together(k, seed):
    parts = list(folds(DATA, k, seed))
    assert sorted(r.text for part in parts for r in part.test) == sorted(r.text for r in RECORDS)
    for part in parts:
        assert sum(part.sizes) == len(RECORDS)
        assert {r.id or r.text for r in part.train}.isdisjoint(r.id or r.text for r in part.test)


def test_folds_spread_labels_and_follow_the_seed():
    def tests(seed):
        return [part.test for part in folds(Dataset("toy", "", RECORDS[6:]), 4, seed)]

    assert all(sorted(r.labels[0] for r in test) == [0, 0, 1, 1, 2, 2] for test in tests(0))
    assert tests(0) == tests(0) != tests(1)


@pytest.mark.parametrize("k", [1, 28])
def test_impossible_folds(k):
    with pytest.raises(InputError, match="from 2 to 27"):
        next(folds(DATA, k))


def test_hold_out_is_a_fixed_partition():
    rest, held = hold_out(RECORDS, 0.1)
    assert len(held) == 3
    assert sorted(rest + held, key=RECORDS.index) == RECORDS
    assert hold_out(RECORDS, 0.1) == (rest, held)


def test_zero_words_are_refused():
    with pytest.raises(InputError, match="at least 1"):
        shorten(DATA, 0)
