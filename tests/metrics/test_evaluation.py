import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse import csr_array, eye_array
from sklearn import metrics

from graphhc import Hierarchy, InputError, evaluate
from graphhc.metrics import Evaluation

ABC = Hierarchy.from_edges((), "abc")
PETS = Hierarchy.from_edges([("Pet", "Cat"), ("Pet", "Dog"), ("Toy", "Car"), ("Toy", "Top")])
DAG = Hierarchy.from_edges([(0, 2), (1, 2), (0, 3), (2, 4), (3, 4), (1, 5), (0, 6)])


def random_case(seed):
    rng = np.random.default_rng(seed)
    true, said = rng.random((2, 12, 7)) < 0.2
    true[:, 0] |= ~true.any(axis=1)
    return DAG.encode(true).toarray(), DAG.encode(said).toarray(), rng.random((12, 7))


@given(st.integers(0, 10**6))
def test_agrees_with_scikit_learn(seed):
    true, said, scores = random_case(seed)
    result = evaluate(true, said, DAG, scores, beta=2)
    levels = [(row, DAG.depth == row["level"] - 1) for row in result["levels"]]
    for row, columns in [(result, DAG.depth >= 0), *levels]:
        for average, labels in [("micro", columns), ("macro", columns & true.any(axis=0))]:
            if labels.any():
                expected = metrics.precision_recall_fscore_support(
                    true, said, labels=np.flatnonzero(labels), average=average, zero_division=0
                )
                ours = [row[f"{average}_{name}"] for name in ("precision", "recall", "f1")]
                assert ours == approx(expected[:3])
    for name, average in [("macro_f1_all", "macro"), ("h_f1_per_document", "samples")]:
        assert result[name] == approx(
            metrics.f1_score(true, said, average=average, zero_division=0)
        )
    assert result["h_fbeta"] == approx(metrics.fbeta_score(true, said, beta=2, average="micro"))
    assert result["exact_match"] == approx(metrics.accuracy_score(true, said))
    assert result["break_even"] == approx((result["h_precision"] + result["h_recall"]) / 2)
    for k in (1, 3, 5):
        assert result[f"nDCG@{k}"] == approx(metrics.ndcg_score(true, scores, k=k))
        assert result[f"P@{k}"] == approx(
            np.take_along_axis(true, (-scores).argsort()[:, :k], 1).mean()
        )
    parent, child = (scores[:, side] for side in DAG.edges)
    assert result["violation_rate"] == approx(((child >= 0.5) & (parent < 0.5)).any(axis=1).mean())
    assert result["score_violation_rate"] == approx((child > parent).any(axis=1).mean())


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_batch_size_and_label_form_change_nothing(seed, size):
    true, said, scores = random_case(seed)
    whole, pieces = Evaluation(DAG), Evaluation(DAG)
    whole.update(true, said, scores)
    for rows in (slice(i, i + size) for i in range(0, 12, size)):
        pieces.update(DAG.decode(true[rows]), DAG.decode(said[rows]), scores[rows])
    expected, result = whole.result(), pieces.result()
    for table in ("levels", "columns"):
        assert result.pop(table, None) == expected.pop(table, None)
    assert result == approx(expected)
    assert (pieces.per_label(), pieces.confusions()) == (whole.per_label(), whole.confusions())


@pytest.mark.parametrize(
    ("true", "said", "name", "value"),
    [
        ("ab", "bb", "macro_f1", 1 / 3),
        ("ab", "bb", "h_f1_per_document", 1 / 2),
        ("ab", "ba", "micro_f1", 0),
        ("aaab", "abbb", "macro_f1", 0.5),
        ("ab", "ab", "macro_f1", 1),
        ("ab", "ab", "macro_f1_all", 2 / 3),
        ("aaaa", "aaab", "exact_match", 0.75),
        ("az", "aa", "micro_f1", 0.5),
        ("az", "aa", "macro_f1", 1 / 3),
        ("az", "aa", "unknown_labels", 1),
        ("az", "az", "exact_match", 1),
    ],
)
def test_worked_examples(true, said, name, value):
    assert evaluate(list(true), list(said), ABC)[name] == approx(value)


def test_no_artificial_root_is_counted():
    assert evaluate([[["Pet", "Cat"]]], [[["Pet", "Dog"]]])["h_f1"] == 0.5


def test_an_unknown_path_keeps_its_known_ancestors_and_its_level():
    forest = Hierarchy.from_paths([["Pet", "Cat"]])
    result = evaluate([[["Pet", "Fish", "Cod"]]], [[["Pet"]]], forest, train_counts=[12, 3])
    assert result["micro_recall"] == approx(1 / 3)
    assert [level["micro_f1"] for level in result["levels"]] == [1, 0, 0]
    bands = [(band["train_examples"], band["support"]) for band in result["by_frequency"]]
    assert bands == [("0", 2), ("10-99", 1)]
    assert json.loads(json.dumps(result)) == result


def test_ranking_example():
    result = evaluate(["b"], ["a"], ABC, [[0.9, 0.5, 0.1]])
    assert (result["nDCG@3"], result["P@3"]) == approx((0.6309, 1 / 3), abs=1e-4)


def test_violations_are_those_of_the_raw_scores():
    evaluation = Evaluation(PETS)
    evaluation.update(["Cat"], ["Cat"], [[0.7, 0, 0.7, 0, 0, 0]], [[0.4, 0, 0.7, 0, 0, 0]])
    assert evaluation.result()["violation_rate"] == 1


def test_confusions_branches_and_shared_precision():
    evaluation = Evaluation(PETS)
    evaluation.update(["Cat", "Cat", "Dog", "Car"], ["Cat", "Dog", "Dog", "Cat"])
    assert evaluation.confusions() == {
        None: {("Pet", "Pet"): 3, ("Toy", "Pet"): 1},
        "Pet": {("Cat", "Cat"): 1, ("Cat", "Dog"): 1, ("Dog", "Dog"): 1, (None, "Cat"): 1},
        "Toy": {("Car", None): 1},
    }
    result = evaluation.result()
    assert result["right_branch"] == result["leaf_micro_precision"] == 0.5
    # The false Pet is shared between Cat and Dog, Dog has one more of its own, and Car has no hit.
    assert result["leaf_shared_precision"] == approx((1 / 1.5 + 1 / 2.5 + 0) / 3)
    (dog,) = (row for row in evaluation.per_label() if row["label"] == "Dog")
    assert (dog["support"], dog["precision"], dog["recall"]) == (1, 0.5, 1)


def test_mismatched_or_empty_input_is_refused():
    with pytest.raises(InputError, match="2 rows of true labels, 1 predicted"):
        evaluate(["a", "b"], ["a"], ABC)
    with pytest.raises(InputError, match="no documents"):
        evaluate([], [], ABC)
    with pytest.raises(InputError, match="scores must have shape"):
        evaluate(["a"], ["a"], ABC, [[1, 0]])
    with pytest.raises(InputError, match="train_counts must have a number for each of the 3"):
        evaluate(["a"], ["a"], ABC, train_counts=[1, 2])


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_the_cells_of_a_predicted_matrix_are_never_taken_for_label_names(form):
    true, said = [[0], [1], [2]], form(np.eye(3, dtype=int))
    with pytest.raises(InputError, match="needs the hierarchy"):
        evaluate(true, said)
    assert evaluate(true, said, Hierarchy.from_labels(true))["micro_f1"] == 1


def test_nothing_is_dense_in_documents_by_labels():
    flat, true = Hierarchy.from_edges((), range(100_000)), csr_array(eye_array(100_000))
    tracemalloc.start()
    result = evaluate(true, true, flat, true)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result["micro_f1"] == 1 and peak < 200e6
