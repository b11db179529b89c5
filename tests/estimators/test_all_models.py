"""The one suite that every registered model passes."""

import json
import os
import re
import shutil
import subprocess
import sys
from copy import copy, deepcopy
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, issparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from graphhc import Hierarchy, InputError, create, evaluate, load
from graphhc.estimators.registry import MODELS
from graphhc.training.loop import Trainer
from tests.estimators.toy import corpus

CLASSICAL = [name for name, model in MODELS.items() if ".classical." in model.path]
NEURAL = [name for name in MODELS if name not in CLASSICAL]

QUICK = {"trees": 5, "rounds": 60}
"""Settings for a fit that must learn, given to each model that has the parameter."""
HASTY = {"trees": 2, "rounds": 5, "epochs": 1}
"""The same, for a fit that only has to run."""
COMPARED = {"epochs": 12, "batch_size": 8, "channels": 32, "hidden": 64, "learning_rate": 5e-3}
"""Small networks for the other neural models. ``tiny_encoder`` adds their transformer."""

TOPICS = {
    "beard loafer brogue": [["Men", "Shoes"]],
    "necktie cufflink razor": [["Men", "Ties"]],
    "heel stiletto pump": [["Women", "Shoes"]],
    "cat kitten purr": [["Pet", "Cat"]],
    "dog puppy bark": [["Pet", "Dog"]],
    "hamster cage vet": [["Pet"]],
    "stapler glue ruler": [["Misc"]],
    "chess puzzle dice": [["Toys, Games & More", "a/b > c"]],
}


def settings(name, preset):
    own = signature(MODELS[name].estimator_class()).parameters
    preset = COMPARED | preset if "encoder" in own else preset
    return {"random_state": 0, **{key: value for key, value in preset.items() if key in own}}


def make(name, preset=HASTY, **params):
    return create(name, **settings(name, preset) | params)


def dense(matrix):
    return matrix.toarray() if issparse(matrix) else matrix


@pytest.fixture(scope="module", autouse=True)
def tiny_encoder(tiny_transformer):
    COMPARED.update(transformer=tiny_transformer, transformer_rate=0.01)


@pytest.fixture(scope="module")
def glove(tmp_path_factory):
    """A file of narrow vectors for ``”`` and the words of ``TOPICS``, but not for the fillers."""
    words, path = ["”", *" ".join(TOPICS).split()], tmp_path_factory.mktemp("glove") / "glove.txt"
    rows = zip(words, np.random.default_rng(0).normal(size=(len(words), 8)), strict=True)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows), "utf-8")
    return str(path)


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return make(name, QUICK).fit(*corpus(TOPICS), validation_data=corpus(TOPICS, 2))


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(folder := tmp_path_factory.mktemp("model"))
    return folder


def test_learns_short_branches_inner_answers_and_one_name_under_two_parents(model):
    assert len(model.classes_) == 11
    assert {("Men", "Shoes"), ("Women", "Shoes")} <= set(model.classes_)
    assert model.predict_labels(list(TOPICS)) == list(TOPICS.values())
    assert model.score(list(TOPICS), list(TOPICS.values())) == 1


@pytest.mark.parametrize("rule", ["threshold", "top-down", "multiplicative", "path", "top-k"])
def test_every_rule_respects_the_hierarchy(model, rule):
    texts = ["kitten heel", "dog", "", "glue chess beard"]
    decoded = model.decoder_.using(rule).decode(model.decision_function(texts))
    parent, child = model.hierarchy_.edges
    for matrix in map(dense, decoded):
        assert (matrix[:, child] <= matrix[:, parent]).all()
        assert matrix.min() >= 0 and matrix.max() <= 1
    assert dense(decoded.indicator).any(axis=1).all()


def test_a_cat_above_the_threshold_never_comes_without_its_pet(model):
    pet, cat = (model.classes_.index(path) for path in [("Pet",), ("Pet", "Cat")])
    raw = csr_array(([0.4, 0.7], ([0, 0], [pet, cat])), (1, len(model.classes_)), np.float32)
    chosen = copy(model).set_params(threshold=0.5).decode(raw).indicator
    assert chosen[0, cat] <= chosen[0, pet] == 1


def test_outputs_agree_with_each_other(model):
    texts = ["kitten purr", "glue", "heel dog"]
    predicted, scores = model.predict(texts), model.predict_proba(texts)
    assert issparse(predicted) and issparse(scores)
    assert predicted.shape == scores.shape == (3, len(model.classes_))
    assert (model.hierarchy_.encode(model.predict_labels(texts)) != predicted).nnz == 0
    label, score = model.predict_scored(texts)[0][0]
    assert score == scores[0, model.classes_.index(tuple(label))]


def test_odd_texts_get_a_finite_row_each_in_order(model):
    texts = [
        "cat",
        "cat cat",
        "zzz qqq",
        "小猫吃鱼",
        "बिल्ली 고양이 ねこ café",
        "?",
        "dog puppy bark",
        "",
    ]
    scores, vectors = dense(model.predict_proba(texts)), dense(model.transform(texts))
    assert len(scores) == len(vectors) == len(texts)
    assert np.isfinite(scores).all() and np.isfinite(vectors).all()
    assert model.predict_labels(texts)[-2] == [["Pet", "Dog"]]
    assert model.predict([""]).shape[0] == 1


def test_a_text_scores_the_same_whatever_is_beside_it(model):
    alone = dense(model.predict_proba(["cat"]))[0]
    crowd = ["dog glue " * 100, "cat", "a brand new word", *["heel"] * 30]
    together = dense(model.predict_proba(crowd))
    assert len(together) == 33
    np.testing.assert_allclose(together[1], alone, atol=1e-5)


def test_the_end_of_a_text_of_20000_words_counts(model):
    ends = [" cat kitten purr" * 30, " dog puppy bark" * 30]
    scores = dense(model.decision_function(["zz " * 20_000 + end for end in ends]))
    assert np.isfinite(scores).all() and abs(scores[0] - scores[1]).max() > 1e-5


def test_a_newline_or_ready_tokens_change_nothing(model):
    scores = dense(model.predict_proba(["red cat", "red cat\n", ["red", "cat"]]))
    np.testing.assert_allclose(scores[1:], scores[[0, 0]], atol=1e-5)


def test_no_texts(model):
    assert model.predict([]).shape == (0, 11)
    assert model.predict_labels([]) == []
    assert model.transform([]).shape[0] == 0


def test_one_string_is_not_taken_for_its_letters(model):
    with pytest.raises(InputError, match="list of texts"):
        model.predict("cat")


def test_a_label_never_seen_counts_as_a_miss(model):
    assert model.score(["stapler glue ruler"] * 2, [[["Misc"]], [["z"]]]) == 0.5


def test_explanations_are_words_of_the_text(model):
    found = []
    for text, last in [("the cat kitten purr", "Cat"), ("the dog puppy bark", "Dog")]:
        explained = model.explain(text, top=2)
        assert list(explained) == [("Pet",), ("Pet", last)]
        for words in explained.values():
            assert len(words) <= 2 and all(term in text for term, _ in words)
            found += words
    assert found  # a tree reaches one of its answers with no word at all
    assert model.explain("").keys() <= set(model.classes_)


def test_a_saved_model_gives_the_same_results(model, saved):
    assert {path.suffix for path in saved.iterdir()} == {".json", ".safetensors"}
    again, texts = load(saved), [*TOPICS, "", "kitten heel unheard"]
    assert type(again) is type(model) and again.classes_ == model.classes_
    assert again.predict_labels(texts) == model.predict_labels(texts)
    for method in ("predict_proba", "transform"):
        np.testing.assert_allclose(
            *(dense(getattr(m, method)(texts)) for m in (again, model)), atol=1e-6
        )


def test_a_save_that_is_killed_at_its_last_step_leaves_the_older_model(
    model, tmp_path, monkeypatch
):
    def dying(source, target, replace=os.replace):
        if Path(target).name == "graphhc.json":
            raise KeyboardInterrupt
        replace(source, target)

    older = shutil.copytree(Path(__file__).parents[1] / "saved/1/per-parent", tmp_path / "older")
    expected = load(older).predict_scored(["kitten"])
    monkeypatch.setattr(os, "replace", dying)
    with pytest.raises(KeyboardInterrupt):
        model.save(older)
    assert load(older).predict_scored(["kitten"]) == expected


def test_a_file_that_is_cut_short_or_of_a_newer_format_is_named(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "copy")
    (arrays,), manifest = folder.glob("*.safetensors"), folder / "graphhc.json"
    newer = json.loads(manifest.read_bytes()) | {"format_version": 99}
    for path in (arrays, manifest):
        os.truncate(path, 100)
        with pytest.raises(InputError, match=f"{path.name}: damaged"):
            load(folder)
    manifest.write_text(json.dumps(newer))
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        load(folder)


def test_a_clone_has_the_parameters_and_not_the_fit(model):
    fresh = clone(model)
    assert fresh.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        fresh.predict(["cat"])


def test_a_dag_with_unused_labels_and_integer_names(name, tmp_path):
    edges = [("Fruit", "Tomato"), ("Crop", "Tomato"), ("Crop", 2), ("Fruit", 10), ("Fish", "Cod")]
    hierarchy = Hierarchy.from_edges(edges, nodes=["NA", "01"])
    topics = {
        "tomato vine sauce": ["Tomato"],
        "wheat barley field": [2],
        "apple pear orchard": [10],
        "nothing void blank": ["01", "NA"],
    }
    with pytest.warns(UserWarning, match="2 of 9 labels have no training example: 'Fish', 'Cod'"):
        make(name, QUICK, hierarchy=hierarchy).fit(*corpus(topics)).save(tmp_path)
    model = load(tmp_path)
    assert [set(x) for x in model.predict_labels(list(topics))] == [*map(set, topics.values())]
    chosen = model.predict(["tomato vine sauce"]).indices
    assert sorted(model.classes_[i] for i in chosen) == ["Crop", "Fruit", "Tomato"]


def test_paths_leaves_ancestors_and_a_matrix_are_the_same_data(name):
    texts, paths = corpus({k: v for k, v in TOPICS.items() if v[0][0] in ("Pet", "Misc")}, 4)
    tree = Hierarchy.from_edges([("Pet", "Cat"), ("Pet", "Dog")], nodes=["Misc"])
    expected = dense(make(name).fit(texts, paths).predict_proba(texts))
    for labels in ([p[0][-1:] for p in paths], [p[0] for p in paths], tree.encode(paths)):
        scores = make(name, hierarchy=tree).fit(texts, labels).predict_proba(texts)
        np.testing.assert_allclose(dense(scores), expected, atol=1e-5)


def test_independent_columns_get_one_answer_each(name):
    topics = {f"{s} {c}": [["size", s], ["colour", c]] for s in ("S", "L") for c in ("tan", "blue")}
    model = make(name).fit(*corpus(topics, 3))
    for answer in model.predict_labels(["S tan", "", "unheard"]):
        assert sorted((path[0], len(path)) for path in answer) == [("colour", 2), ("size", 2)]


@pytest.mark.parametrize(
    "labels",
    [
        [["only"]] * 3,
        ["a", "b", "c"],
        [[[*"abcdefgh", "x"]], [[*"abcdefgh", "y"]], [[*"az"]]],
        [["a", "b"], [], ["b"]],
    ],
    ids=["one label", "depth 1", "depth 9", "an unlabelled text"],
)
def test_three_texts_in_which_every_word_is_unique(name, labels):
    texts = ["alpha beta", "gamma", "delta epsilon zeta"]
    model = make(name).fit(texts, labels)
    assert np.isfinite(dense(model.predict_proba([*texts, ""]))).all()
    assert evaluate(labels, model.predict_labels(texts), model.hierarchy_)["documents"] == 3


def test_33_odd_texts_train_at_batch_size_32(name):
    texts = (["cat", "cat cat", "小猫吃鱼", "बिल्ली 고양이 ねこ café"] * 8) + [""]
    labels = [[["Pet", "Cat"]], [["Pet"]], [["Misc"]]] * 11
    model = make(name, HASTY | {"batch_size": 32}, validation_fraction=0).fit(texts, labels)
    scores = dense(model.decision_function(texts))
    assert scores.shape == (33, 3) and np.isfinite(scores).all() and scores.any()
    assert evaluate(labels, model.predict(texts), model.hierarchy_)["documents"] == 33
    vocabulary = model.vocabulary_ if name in CLASSICAL else model.lexicon_.vocabulary
    assert {*"小猫吃鱼고양이ねこ", "बिल्ली", "café"} <= set(vocabulary.words)


@pytest.mark.filterwarnings("ignore:.*has vectors for")
@pytest.mark.parametrize("neural", NEURAL)
def test_the_shortest_texts_have_finite_gradients_alone_in_a_batch(neural, glove):
    model = make(neural, batch_size=1, vectors=glove, validation_fraction=0)
    model.fit(["cat", "cat cat", ""], [[["Pet", "Cat"]], [["Pet"]], [["Misc"]]])
    assert all(weights.isfinite().all() for weights in model.network_.parameters())


@pytest.mark.filterwarnings("ignore:.*has vectors for")
@pytest.mark.parametrize("neural", NEURAL)
def test_the_epoch_with_the_best_validation_score_is_kept(neural, glove, monkeypatch):
    epochs = {}  # each network's weights after each epoch; some models have one for each level

    def run(trainer, *arguments, usual=Trainer.run):
        states, validate = epochs.setdefault(trainer.network, []), trainer.validate

        def scripted():
            assert validate() is not None
            states.append(deepcopy(trainer.network.state_dict()))
            return [0.5, 0.8, 0.6][len(states) - 1]

        trainer.validate = scripted
        return usual(trainer, *arguments)

    monkeypatch.setattr(Trainer, "run", run)
    model = make(neural, epochs=3, vectors=glove).fit(*corpus(TOPICS, 1), corpus(TOPICS, 3))
    assert epochs and set(epochs) <= set(model.network_.modules())
    for network, states in epochs.items():
        kept = network.state_dict().items()  # the word vectors have been rounded, as for saving
        same = [all(torch.equal(x.half(), then[key].half()) for key, x in kept) for then in states]
        assert same == [False, True, False]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b", "c"], ["x", "y"], "3 texts but 2 rows of labels"),
        (["a", None], ["x", "y"], "row 2: .*None"),
        ([float("nan"), "b"], ["x", "y"], "row 1: .*nan"),
        (["a", "b"], ["x", ["why"]], "row 2: label 'why' .* the nearest is 'y'"),
    ],
)
def test_bad_training_data_is_named(name, texts, labels, message):
    with pytest.raises(InputError, match=message):
        make(name, hierarchy=Hierarchy.from_edges((), "xy")).fit(texts, labels)


def test_grid_search_over_a_pipeline_with_ragged_labels(name):
    texts, labels = corpus({"cat purr": [["Pet", "Cat"]], "glue dog": [["Misc"], ["Pet"]]}, 4)
    steps = make_pipeline(FunctionTransformer(lambda x: [t.upper() for t in x]), make(name))
    key = f"{steps.steps[-1][0]}__threshold"
    search = GridSearchCV(steps, {key: [0]}, cv=2, error_score="raise").fit(texts, labels)
    assert search.best_estimator_[-1].decoder_.threshold == 0
    assert search.best_score_ > 0 and search.predict(texts).shape == (8, 3)


SCRIPT = """
import json, sys, warnings
from pathlib import Path
from graphhc.data.records import Dataset, Record
from graphhc.experiments.config import Variant
from graphhc.experiments.runner import Run

rows, *splits = json.load(sys.stdin)
train, test = ([Record(*row) for row in zip(*split)] for split in splits)
dataset, results = Dataset("toy", "", train, test=test, test_size=len(test)), {}
for row, variant in rows.items():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run = Run.prepare(dataset, Variant(*variant), 0, None, False)
        run.execute(Path(row))
    results[row] = {
        "scores": run.model.predict_proba([x.text for x in test]).toarray().tolist(),
        "saved": json.loads(Path(row, "model/graphhc.json").read_bytes()),
        "warnings": [str(x.message) for x in caught],
        "torch": "torch" in sys.modules,
    }
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def two_processes(glove, tmp_path_factory):
    """Every model's run in each of two processes, in the C locale.

    The second has another ``PYTHONHASHSEED``, and its test labels in another order.
    """
    own = HASTY | {"vectors": glove}
    rows = {name: (name, settings(name, own)) for name in [*CLASSICAL, *NEURAL]}
    rows["pretrained"] = "graphhc", settings("graphhc", HASTY)
    train, (texts, labels) = corpus(TOPICS, 3), corpus(TOPICS, 1)
    train = [[*text.split(), "”"] for text in train[0]], train[1]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    results = []
    for seed, order in {"1": labels, "2": labels[::-1]}.items():
        printed = subprocess.check_output(
            [sys.executable, "-c", SCRIPT],
            input=json.dumps([rows, train, (texts, order)]).encode(),
            env=os.environ | locale | {"PYTHONHASHSEED": seed, "CUDA_VISIBLE_DEVICES": ""},
            cwd=tmp_path_factory.mktemp("runs"),
        )
        results.append(json.loads(printed))
    return results


@pytest.mark.parametrize("row", [*MODELS, "pretrained"])
def test_neither_the_hash_seed_nor_the_test_labels_change_the_model(row, two_processes):
    first, second = (results[row] for results in two_processes)
    assert first["scores"] == second["scores"]
    assert first["saved"] == second["saved"]  # the weights' checksum, the epochs and the threshold


@pytest.mark.parametrize("neural", NEURAL)
def test_a_vector_file_is_read_as_utf8_and_its_coverage_is_reported(neural, two_processes):
    said = "\n".join(two_processes[0][neural]["warnings"])
    assert re.search(r"has vectors for 25 of \d+ words, 80.0% of the text", said)


@pytest.mark.parametrize("classical", CLASSICAL)
def test_a_classical_run_warns_of_nothing_and_never_imports_torch(classical, two_processes):
    result = two_processes[0][classical]
    assert not result["warnings"] and not result["torch"]
