from benchmarks.flat import flatten
from benchmarks.systems import Split


def test_flat_labels_are_the_most_specific_ones():
    splits = [Split(["a"], [[["A"], ["A", "Big_B"], ["C"]]]), Split(["b"], [[["C"], ["A"]]])]
    (train, test), names = flatten(splits)
    assert (train.labels, test.labels) == ([[["0"], ["1"]]], [[["2"], ["1"]]])
    assert names == {"0": "Big B", "1": "C", "2": "A"}
