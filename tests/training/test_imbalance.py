"""The sampling plans, against small calculations."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from graphhc import Hierarchy, InputError
from graphhc.training.imbalance import Balance

COUNTS = [4527, 379, 643, 40520, 39, 30583, 1394, 180, 1715, 9052]


def plan(labels, method, power=None, named=None):
    hierarchy = Hierarchy.from_labels(labels)
    targets = hierarchy.encode(labels)
    return Balance.plan(hierarchy, targets.sum(axis=0), method, power, named), targets, hierarchy


def flat(counts):
    return np.arange(len(counts)).repeat(counts).tolist()


def drawn(labels, *settings):
    balance, targets, hierarchy = plan(labels, *settings)
    rows = balance.draw(targets, np.random.default_rng(0))
    return rows, dict(zip(hierarchy.labels, targets[rows].sum(axis=0).tolist(), strict=True))


def test_oversampling_raises_the_minorities_to_the_smallest_other_class():
    rows, counts = drawn(flat(COUNTS), "oversample", None, [4, 7])
    assert [*counts.values()] == [4527, 379, 643, 40520, 379, 30583, 1394, 379, 1715, 9052]
    copies, classes = np.bincount(rows), np.array(flat(COUNTS))
    assert {*copies[classes == 4]} == {9, 10} and {*copies[classes == 3]} == {1}


@pytest.mark.parametrize(
    ("power", "sizes"), [(0, [4, 4, 4]), (0.5, [4, 20, 40]), (1, [4, 100, 400])]
)
def test_undersampling_cuts_towards_the_largest_minority(power, sizes):
    rows, counts = drawn(flat([4, 100, 400]), "undersample", power)
    assert [*counts.values()] == sizes and len({*rows}) == len(rows)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_weighted_sampling_gives_every_batch_the_frequencies_to_a_power(power):
    sizes = np.array([10, 90, 900])
    rows, _ = drawn(flat(sizes), "weighted", power)
    shares = sizes**power / (sizes**power).sum()
    for batch in np.array(flat(sizes))[rows].reshape(10, 100):
        np.testing.assert_allclose(np.bincount(batch, minlength=3), 100 * shares, atol=2)


def test_in_a_hierarchy_a_label_is_raised_to_its_own_siblings_with_all_its_row_s_labels():
    labels = [[["a", "x"]]] * 40 + [[["a", "y"], ["b", "z"]]] * 2 + [[["b", "z"]]] * 60 + [[]] * 3
    rows, counts = drawn(labels, "oversample")
    assert counts == {("a",): 80, ("b",): 100, ("a", "x"): 40, ("a", "y"): 40, ("b", "z"): 100}
    assert len(rows) == 143


def test_a_named_only_child_is_raised_through_its_parent():
    labels = [[["a", "x"]]] * 9 + [[["b", "y"]]] * 3
    assert drawn(labels, "oversample", None, ["y"])[1]["b", "y"] == 9


@pytest.mark.parametrize("method", ["oversample", "undersample"])
def test_with_no_minority_a_warning_says_so_and_every_row_is_kept(method):
    with pytest.warns(UserWarning, match="no minority label"):
        assert sorted(drawn(flat([5, 6]), method)[0]) == [*range(11)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (("over",), "imbalance must be one of none, oversample"),
        ((["smote"],), "imbalance must be"),
        (("weighted", 2), "imbalance_power"),
        (("weighted", float("nan")), "imbalance_power"),
        (("smote", None, [5]), "minority: label 5 is not in the hierarchy"),
        (("smote", None, 0.1), "minority must be a list"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        plan(flat([1, 20]), *settings)


def test_an_empty_target_matrix_has_only_unlabelled_rows():
    balance = plan(flat([1, 20]), "oversample")[0]
    assert balance.classes(csr_array((3, 2), dtype=np.int32)).tolist() == [2, 2, 2]
