import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from graphhc import Hierarchy, InputError, create, load
from graphhc.estimators.classical import learners
from graphhc.estimators.classical.strategies import STRATEGIES, TOP

TOPICS = {
    "cat purr": ["Pet", "Cat"],
    "dog bark": ["Pet", "Dog"],
    "car wheel": ["Toy", "Car"],
    "top spin": ["Toy", "Top"],
    "glue ruler": ["Misc"],
}
TEXTS, LABELS = list(TOPICS) * 4, [[path] for path in TOPICS.values()] * 4
DAG = Hierarchy.from_edges(
    [("Fruit", "Tomato"), ("Crop", "Veg"), ("Veg", "Tomato"), ("Veg", "Leek"), ("Fruit", "Fig")]
)
PRODUCE = ["tomato sauce", "leek soup", "fig jam"] * 4, ["Tomato", "Leek", "Fig"] * 4


def fitted(name="per-parent", data=(TEXTS, LABELS), **params):
    return create(name, **{"validation_fraction": 0, "random_state": 0} | params).fit(*data)


@pytest.mark.parametrize("mode", ["one-of", "any-of"])
@pytest.mark.parametrize("learner", learners.LEARNERS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_combination_learns_and_saves(strategy, learner, mode, tmp_path):
    model = fitted(strategy, learner=learner, mode=mode)
    model.save(tmp_path)
    assert load(tmp_path).predict_scored([*TOPICS, ""]) == model.predict_scored([*TOPICS, ""])
    assert model.predict_labels(TEXTS) == LABELS
    model = fitted(strategy, PRODUCE, learner=learner, mode=mode, hierarchy=DAG)
    assert model.score(*PRODUCE) == 1


@pytest.mark.parametrize("learner", learners.LEARNERS)
def test_a_parent_whose_texts_are_all_empty(learner):
    model = fitted(data=(["", "", "car"], LABELS[:3]), learner=learner)
    assert np.isfinite(model.predict_proba(["", "car"]).toarray()).all()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_one_of_scores_sum_to_one_and_any_of_scores_need_not(strategy):
    one_of, any_of = (fitted(strategy, mode=m).decision_function([""]) for m in ("auto", "any-of"))
    assert one_of[:, :3].sum() == pytest.approx(1) and any_of[:, :3].sum() < 0.95


def test_a_greedy_descent_passes_its_mistakes_down():
    greedy, wide = (fitted(beam=beam).decision_function(["cat purr car"]) for beam in (1, 3))
    assert (greedy.nnz, wide.nnz) == (5, 7)


def test_learner_and_features_can_differ_by_level():
    texts = [f"{text} the {i}" for i, text in enumerate(TEXTS)]
    model = fitted(
        data=(texts, LABELS), learner=["svm", "knn"], features=[None, 2], word_pairs=False
    )
    terms, nodes = model.get_feature_names_out(), model.strategy_.nodes
    (top,), (pet,) = nodes[TOP].experts, nodes[model.hierarchy_.index["Pet",]].experts
    assert len(top["terms"]) == len(terms) and "weights" in top["fitted"]
    assert set(terms[pet["terms"]]) == {"cat", "purr"} and "documents" in pet["fitted"]


def test_k_is_chosen_on_validation_data():
    texts, labels = ["rare word"] + ["common word"] * 30, ["a"] + ["b"] * 30
    model = create("flat", learner="knn", votes="plain")
    assert model.fit(texts, labels, validation_data=(texts[:2] * 5, labels[:2] * 5)).neighbors_ == 1
    assert model.set_params(neighbors=7).fit(texts, labels).neighbors_ == 7


@pytest.mark.parametrize("mode", ["one-of", "any-of"])
@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), LinearSVC(), GaussianNB()])
def test_an_own_learner_is_passed_back_to_load(learner, mode, tmp_path):
    model = fitted(learner=learner, mode=mode)
    assert model.predict_labels(TEXTS) == LABELS
    with pytest.warns(UserWarning, match="own learner"):
        model.save(tmp_path)
    with pytest.raises(InputError, match=type(learner).__name__):
        load(tmp_path)
    texts = ["cat wheel", "spin"]
    assert load(tmp_path, learner=learner).predict_scored(texts) == model.predict_scored(texts)


def experts(model):
    names = [*model.classes_, "top"]
    return {names[key]: node.experts for key, node in model.strategy_.nodes.items()}


def refitted(model, before):
    return {name for name, found in experts(model).items() if found is not before.get(name)}


@pytest.mark.parametrize("strategy", ["per-parent", "per-node"])
def test_adding_and_removing_a_class_fits_only_the_nodes_above_it(strategy, tmp_path):
    fitted(strategy).save(tmp_path)
    model = load(tmp_path)
    data = TEXTS + ["ant hill"] * 4, LABELS + [[["Pet", "Ant"]]] * 4
    before = experts(model)
    model.add_class(["Pet", "Ant"], *data)
    assert refitted(model, before) == {"top", ("Pet",)}
    model.save(tmp_path)
    assert load(tmp_path).predict_labels(data[0]) == data[1]
    before = experts(model)
    model.remove_class(["Toy"], *data)
    assert refitted(model, before) == {"top"}
    assert model.classes_ == [("Misc",), ("Pet",), ("Pet", "Ant"), ("Pet", "Cat"), ("Pet", "Dog")]
    assert model.label_counts_.tolist() == [4, 12, 4, 4, 4]
    assert model.predict_labels(["dog bark", "ant"]) == [[["Pet", "Dog"]], [["Pet", "Ant"]]]


def test_only_the_parent_needs_only_its_own_documents():
    model = fitted()
    before = experts(model)
    data = ["cat purr", "dog bark", "cat dog hybrid"], [*LABELS[:2], [["Pet", "Mix"]]]
    with pytest.raises(InputError, match="no text has the label 'Misc'"):
        model.add_class(["Pet", "Mix"], *data)
    model.add_class(["Pet", "Mix"], *data, ancestors=False)
    assert refitted(model, before) == {("Pet",)}
    assert model.predict_labels(["cat dog hybrid", "top"]) == [[["Pet", "Mix"]], [["Toy", "Top"]]]


def test_editing_a_dag():
    model = fitted(data=PRODUCE, hierarchy=DAG)
    data = PRODUCE[0] + ["olive oil"] * 4, PRODUCE[1] + ["Olive"] * 4
    assert model.add_class("Olive", *data, parents=["Fruit", "Crop"]).score(*data) == 1
    model.remove_class("Veg", *data)
    assert set(model.classes_) == {"Crop", "Fruit", "Fig", "Olive", "Tomato"}
    assert model.predict_labels(["tomato sauce"]) == [["Tomato"]]


def test_edits_that_make_no_sense_are_refused():
    with pytest.raises(InputError, match="only a per-parent"):
        fitted("flat").remove_class(["Misc"], TEXTS, LABELS)
    with pytest.raises(InputError, match="no text has the new label"):
        fitted().add_class(["Pet", "Ant"], TEXTS, LABELS)
    with pytest.raises(InputError, match="nearest is 'Misc'"):
        fitted().remove_class(["Mist"], TEXTS, LABELS)


def test_too_large_a_problem_names_a_model_that_can(monkeypatch):
    monkeypatch.setattr(learners, "MAX_WEIGHTS", 50)
    with pytest.raises(InputError, match="per-parent with svm"):
        fitted("flat", learner="maxent")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"learner": "naive_bayes"}, "did you mean 'naive-bayes'"),
        ({"learner": LinearSVC}, "unknown learner"),
        ({"learner": []}, "unknown learner"),
        ({"features": [900, 0]}, "features must be"),
        ({"strategy": "flat", "features": [9, 5]}, "flat has one classifier"),
        ({"C": -1}, "C must be"),
        ({"beam": 1.5}, "beam must be"),
        ({"max_documents": 50}, "at most 1"),
        ({"stemming": True}, "unknown stemming language"),
        ({"stop_words": "french"}, "unknown stop word list"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(InputError, match=message):
        fitted(**params)


@pytest.mark.parametrize("learner", learners.LEARNERS)
def test_per_node_classifiers_are_the_same_fitted_together_or_apart(learner):
    models = [fitted("per-node", learner=learner, features=limit) for limit in (None, 1000)]
    assert [len(model.strategy_.nodes[TOP].experts) for model in models] == [1, 3]
    together, apart = (model.decision_function(["cat car", "glue"]).toarray() for model in models)
    np.testing.assert_allclose(together, apart, atol=0.02 if learner == "svm" else 1e-5)


def test_a_new_class_is_learnt_from_as_many_words_as_the_model_reads():
    model = fitted()
    model.max_words_ = 2
    model.add_class(["Pet", "Fish"], [*TEXTS, "fin gill unread"], [*LABELS, [["Pet", "Fish"]]])
    assert {"gill", "unread"} & {*model.get_feature_names_out()} == {"gill"}
