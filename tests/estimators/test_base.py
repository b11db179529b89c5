import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import graphhc
from graphhc import Hierarchy, InputError, create, load
from graphhc.estimators import examples

TEXTS = ["cat purr", "dog bark", "glue ruler"] * 7
PATHS = [[["Pet", "Cat"]], [["Pet", "Dog"]], [["Misc"]]] * 7
NAMES = ["Cat", "Dog", "Misc"] * 7
TREE = Hierarchy.from_edges([("Pet", "Cat"), ("Pet", "Dog")], nodes=["Misc"])


@pytest.fixture(scope="module")
def model():
    return create("per-parent", random_state=0).fit(TEXTS, PATHS)


@given(st.integers(0, 10**6), st.floats(0, 0.99))
def test_the_held_out_share_leaves_every_label_an_example(seed, fraction):
    targets = np.random.default_rng(seed).random((30, 12)) < 0.1
    rows = examples.hold_out(csr_array(targets), fraction, seed)
    assert len(set(rows)) == len(rows) <= fraction * 30 + 1e-9
    assert (np.delete(targets, rows, axis=0).any(axis=0) == targets.any(axis=0)).all()


def test_held_out_rows_are_kept_with_their_scores_unless_validation_data_is_given(model):
    rows, scores = model.held_out_
    assert scores.shape == (len(rows), 4) == (2, 4)
    assert model.label_counts_.tolist() == [7, 14, 7, 7]
    assert create("flat").fit(TEXTS, PATHS, validation_data=(TEXTS, PATHS)).held_out_ is None


@pytest.mark.parametrize(
    "wrap", [np.array, pd.Series, pd.DataFrame, tuple, iter, lambda x: np.array(x)[:, None]]
)
def test_columns_and_arrays_work_like_lists(wrap):
    model = create("flat").fit(wrap(TEXTS), wrap(NAMES))
    assert model.predict_labels(wrap(TEXTS[:3])) == [["Cat"], ["Dog"], ["Misc"]]
    assert all(type(label) is str for label in model.classes_)


def test_a_shuffled_data_frame_of_ragged_labels():
    frame = pd.DataFrame({"text": TEXTS, "labels": PATHS}).sample(frac=1, random_state=0)
    assert create("flat").fit(frame.text, frame.labels).score(frame.text, frame.labels) == 1
    with pytest.raises(InputError, match="one column, not a table of 2"):
        create("flat").fit(frame, frame.labels)


@pytest.mark.parametrize("hierarchy", [TREE, Hierarchy.from_labels(PATHS)])
def test_answers_come_in_the_form_that_fit_was_given(hierarchy):
    for labels, expected in [(PATHS, [["Pet", "Cat"]]), (NAMES, ["Cat"])]:
        model = create("per-parent", hierarchy=hierarchy).fit(TEXTS, labels)
        assert model.predict_labels(["cat"]) == [expected]


def test_a_dense_matrix_with_no_hierarchy_has_numbered_labels():
    model = create("flat").fit(TEXTS, np.tile(np.eye(3), (7, 1)))
    assert model.predict_labels(["dog"]) == [[1]]


def test_validation_labels_may_be_new_only_without_a_given_hierarchy():
    valid = (["cat", "cod"], [[["Pet", "Cat"]], [["Pet", "Fish"]]])
    assert len(create("flat").fit(TEXTS, PATHS, validation_data=valid).classes_) == 4
    with pytest.raises(InputError, match="validation data: row 2: label 'Fish'"):
        create("flat", hierarchy=TREE).fit(TEXTS, PATHS, validation_data=valid)


def test_chunks_change_no_result(model, monkeypatch):
    expected = model.predict_proba(TEXTS).toarray(), model.predict_scored(TEXTS)
    monkeypatch.setattr(examples, "CHUNK_TEXTS", 4)
    np.testing.assert_array_equal(model.predict_proba(TEXTS).toarray(), expected[0])
    assert model.predict_scored(TEXTS) == expected[1]


def test_decoding_can_change_after_fitting_or_on_loading(model, tmp_path):
    model.save(tmp_path / "model")
    assert load(tmp_path, top_k=3).predict(["cat"]).sum() == 3
    assert load(tmp_path).set_params(decoding="threshold", threshold=0).predict(["cat"]).sum() == 4


@pytest.mark.parametrize("text", ["cat purr dog bark dog", ["cat", "purr", "dog", "bark", "dog"]])
def test_every_method_reads_only_the_first_words(model, tmp_path, text):
    model.save(tmp_path)
    short = load(tmp_path)
    short.max_words_ = 2
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        assert not (getattr(short, method)([text]) != getattr(model, method)(["cat purr"])).nnz
    assert short.predict_scored([text]) == model.predict_scored(["cat purr"])
    assert short.explain(text) == model.explain("cat purr")
    assert short.score([text], PATHS[:1]) == 1 > model.score([text], PATHS[:1])


def test_a_parameter_of_training_may_be_repeated_on_loading_but_not_changed(tmp_path):
    create("per-parent", features=(50, 20)).fit(TEXTS, PATHS).save(tmp_path)
    assert load(tmp_path, features=(50, 20)).score(TEXTS, PATHS) == 1
    with pytest.raises(InputError, match="trained with tokenizer=None"):
        load(tmp_path, tokenizer=str.split)
    with pytest.raises(InputError, match="unknown votes 'Cosine'"):
        load(tmp_path, votes="Cosine")


def test_an_own_tokenizer_is_passed_back_to_load(tmp_path):
    def by_bar(text):
        return text.split("|")

    model = create("flat", tokenizer=by_bar).fit(["a b|c", "a|b c"], ["x", "y"])
    with pytest.warns(UserWarning, match=r"load\(path, tokenizer=...\)"):
        model.save(tmp_path)
    with pytest.raises(InputError, match=r"own tokenizer \(by_bar\)"):
        load(tmp_path)
    assert load(tmp_path, tokenizer=by_bar).predict_labels(["b c"]) == [["y"]]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"class": "os:system"}, "no model that this graphhc knows"), ({"state": {}}, "damaged")],
)
def test_a_changed_model_file_is_refused(model, tmp_path, change, message):
    model.save(tmp_path)
    manifest = json.loads((tmp_path / "graphhc.json").read_text())
    manifest["meta"] |= change
    (tmp_path / "graphhc.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_misspelt_names_get_the_nearest():
    with pytest.raises(InputError, match="did you mean 'per-parent'"):
        create("per_parent")
    with pytest.raises(InputError, match="did you mean 'learner'"):
        create("flat", lerner="svm")
    assert not hasattr(graphhc, "nothing")


@pytest.mark.parametrize(
    ("params", "labels", "message"),
    [
        ({"validation_fraction": 10}, PATHS, "validation_fraction"),
        ({"hierarchy": {"Pet": ["Cat"]}}, PATHS, "must be a Hierarchy"),
        ({"hierarchy": TREE}, [[]] * 21, "none of the 21 training texts has a label"),
        ({"random_state": "abc"}, PATHS, "random_state"),
        ({}, None, "labels must be a list"),
    ],
)
def test_bad_arguments_are_named(params, labels, message):
    with pytest.raises(InputError, match=message):
        create("flat", **params).fit(TEXTS, labels)
