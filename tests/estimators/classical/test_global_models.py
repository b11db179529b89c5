import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import entropy
from sklearn.ensemble import RandomForestRegressor

from graphhc import Hierarchy, InputError, create
from graphhc.estimators.classical.adaboost import boost, drop_orphans
from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.ensemble import greedy_weights
from graphhc.estimators.classical.forests import Forest, boosted_trees

RNG = np.random.default_rng(0)
X = (RNG.random((80, 8)) < 0.4).astype(np.float32)
Y = (X @ RNG.normal(size=(8, 3)) + RNG.normal(size=(80, 3)) > 0).astype(np.int32)
BAGS = Bags(csr_array(X), np.ones(8))


def test_a_forest_of_plain_arrays_predicts_like_scikit_learn():
    theirs = RandomForestRegressor(5, max_features=2, max_depth=4, bootstrap=False, random_state=0)
    ours = Forest.averaging(theirs.fit(X, Y).estimators_, np.arange(8), csr_array(X), csr_array(Y))
    np.testing.assert_allclose(ours.scores(BAGS).toarray(), theirs.predict(X), atol=1e-6)


def test_more_boosting_rounds_lower_the_training_loss():
    scores = [boosted_trees(BAGS, csr_array(Y), n, 0).scores(BAGS).toarray() for n in (1, 5, 20)]
    losses = [-np.log(np.where(Y, p, 1 - p)).mean() for p in scores]
    assert losses[0] > losses[1] > losses[2]


def test_the_tree_first_asks_for_the_least_entropy_summed_over_labels():
    def left(rows):
        return rows.sum() * entropy([Y[rows].mean(axis=0), 1 - Y[rows].mean(axis=0)]).sum()

    best = np.argmin([left(term == 1) + left(term == 0) for term in X.T])
    texts = [[f"w{i}" for i in np.flatnonzero(row)] for row in X]
    model = create("hmc-tree", max_depth=1, validation_fraction=0, word_pairs=False).fit(texts, Y)
    assert model.rules().startswith(f"if 'w{best}': ")


def test_rules_read_as_a_list():
    labels = [[["Pet", "Cat"]]] * 3 + [[["Pet", "Dog"]]] * 3 + [[["Misc"]]] * 4
    model = create("hmc-tree", word_pairs=False).fit(
        ["pet cat"] * 3 + ["pet"] * 3 + [""] * 4, labels
    )
    assert model.rules().splitlines() == [
        "if 'pet' and 'cat': Pet > Cat (1.00)",
        "if 'pet': Pet > Dog (1.00)",
        "otherwise: Misc (1.00)",
    ]


def test_adaboost_follows_its_dense_equations():
    weight, sign, total = np.full(Y.shape, 1 / Y.size), 2 * Y - 1, np.zeros(Y.shape)
    for _ in range(25):
        (in_true, in_false), (out_true, out_false) = (
            (side.T @ (weight * Y), side.T @ (weight * (1 - Y))) for side in (X, 1 - X)
        )
        term = (np.sqrt(in_true * in_false) + np.sqrt(out_true * out_false)).sum(axis=1).argmin()
        present = np.log((in_true[term] + 1 / Y.size) / (in_false[term] + 1 / Y.size)) / 2
        absent = np.log((out_true[term] + 1 / Y.size) / (out_false[term] + 1 / Y.size)) / 2
        votes = np.where(X[:, [term]], present, absent)
        total += votes
        weight *= np.exp(-sign * votes)
        weight /= weight.sum()
    weights, bias = boost(csr_array(X), csr_array(Y), 25)
    np.testing.assert_allclose(X @ weights + bias, total, atol=1e-4)


def test_an_orphan_stays_only_if_its_ancestors_are_confident_enough():
    chain = Hierarchy.from_paths([["a", "b", "c"]])
    scores = drop_orphans(np.array([[0.3, 0.4, 0.9], [0.1, 0.4, 0.9]]), chain, 0.2)
    assert scores.tolist() == [[0.3, 0.4, 0.9], [0.1, 0.1, 0.1]]


def test_greedy_weights_balance_opposite_errors_and_ignore_a_bad_member():
    noise = RNG.normal(0, 0.1, Y.shape)
    members = [csr_array(table) for table in (Y + noise, 1 - Y, Y - 3 * noise)]
    assert greedy_weights(members, csr_array(Y)).tolist() == [0.75, 0, 0.25]


@pytest.mark.parametrize("name", ["hmc-tree", "hmc-adaboost", "ensemble"])
def test_thousands_of_labels_are_refused_with_a_model_that_can(name):
    with pytest.raises(InputError, match=r"3,000 labels.*use per-parent"):
        create(name).fit(["text"] * 3000, range(3000))
