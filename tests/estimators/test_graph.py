"""The default model, beyond the suite that every model passes."""

import json
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from graphhc import GraphHCClassifier, Hierarchy, InputError, load
from graphhc.training.loop import Trainer
from tests.estimators import toy

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

TOPICS = {
    "cat kitten purr": [["Pet", "Cat"]],
    "dog puppy bark": [["Pet", "Dog"]],
    "apple pear orchard": [["Food", "Fruit"]],
    "loaf crust oven": [["Food", "Bread"], ["Craft"]],
    "stapler glue ruler": [["Office"]],
}
PROBES = ["kitten loaf", "glue the dog bark", "unheard apple", ""]


def corpus(topics=TOPICS, copies=8, seed=0):
    return toy.corpus(topics, copies, seed)


def fit(data=None, valid=None, checkpoint=None, **params):
    model = GraphHCClassifier(**{"epochs": 4, "device": "cpu"} | params)
    return model.fit(*data or corpus(), valid or corpus(copies=4, seed=1), checkpoint)


def scores(model, texts=PROBES):
    return model.decision_function(texts).toarray()


@pytest.fixture(scope="module")
def model():
    return fit()


SWITCHES = {
    "vectors": "word2vec",
    "window": 3,
    "directed": False,
    "master": False,
    "word_order": False,
    "steps": 0,
    "channels": 8,
    "readout": "concat",
    "gcn_layers": 0,
    "label_names": False,
    "heads": 0,
    "violation_penalty": 0,
    "recursive_penalty": 0.1,
    "sibling_softmax": False,
    "linear_blend": False,
    "dropout": 0,
    "max_candidates": 2,
    "beam": 2,
    "random_state": 1,
}


@pytest.mark.parametrize(
    "params", [*({k: v} for k, v in SWITCHES.items()), {"gcn_layers": 2, "heads": 4}], ids=str
)
def test_each_switch_changes_the_model_which_still_learns_explains_and_saves(
    model, params, tmp_path
):
    other = fit(**params)
    assert other.score(list(TOPICS), list(TOPICS.values())) > 0.9
    assert np.isfinite(scores(other)).all()
    assert not np.array_equal(scores(other), scores(model))
    assert other.explain("kitten purr")[("Pet",)][0][0] in ("kitten", "purr")
    assert other.predict([""]).shape[0] == 1
    other.save(tmp_path)
    np.testing.assert_allclose(scores(load(tmp_path)), scores(other), atol=1e-6)


def gradients(model, texts, labels):
    model.network_.zero_grad()
    loss = model._loss(model.lexicon_.encode(texts), model.hierarchy_.encode(labels))
    loss.backward()
    found = model.network_.named_parameters()
    return {name: None if p.grad is None else p.grad.to_dense().clone() for name, p in found}


def test_every_weight_of_the_default_model_is_at_work(model):
    found = gradients(model, *corpus(copies=1))
    assert [name for name, grad in found.items() if grad is None or not grad.any()] == []
    parts = model.network_.encoder.mpad, model.network_.head.gcn, model.network_.head.attention
    assert all(list(part.parameters()) for part in parts)


def test_word_order_alone_can_decide():
    topics = {"dog bites man": ["dull"], "man bites dog": ["news"]}
    data = list(topics) * 40, list(topics.values()) * 40
    assert fit(data, data, linear_blend=False, epochs=8).score(*data) == 1
    assert fit(data, data, linear_blend=False, steps=0, epochs=1).score(*data) < 0.7


def test_a_label_with_no_example_is_ranked_by_its_name():
    paths = [path for labels in TOPICS.values() for path in labels]
    hierarchy = Hierarchy.from_paths([*paths, ["Guitar"], ["Volcano"]])
    with pytest.warns(UserWarning, match="no training example"):
        model = fit(hierarchy=hierarchy)
    columns = [hierarchy.index[name,] for name in ("Guitar", "Volcano")]
    assert scores(model, ["guitar chords", "volcano lava"])[:, columns].argmax(1).tolist() == [0, 1]


def test_the_word_graph_is_shown(model):
    assert {edge[:2] for edge in model.word_graph("Red cat red")} == {
        ("red", "cat"),
        ("cat", "red"),
    }


# The violation penalty


def violation_rate(model, texts):
    """The share of texts with a label clearly above its parent; a square is flat near zero."""
    raw = scores(model, texts)
    parents, children = model.hierarchy_.edges
    return (raw[:, children] > raw[:, parents] + 0.05).any(axis=1).mean()


def test_the_penalty_lowers_the_violation_rate_and_has_a_gradient_by_default():
    rng = np.random.default_rng(0)
    labels = [[[f"p{p}", f"c{p}{c}"]] for p, c in rng.integers((3, 8), size=(700, 2))]
    words = [f"c{p}{c}" for p in range(3) for c in range(8)]
    texts = [" ".join([*rng.choice(words, 2), path[1], path[1]]) for (path,) in labels]
    data, valid = (texts[:300], labels[:300]), (texts[300:310], labels[300:310])
    params = {"linear_blend": False, "sibling_softmax": False, "epochs": 6, "batch_size": 32}
    off, strong = (
        fit(data, valid, violation_penalty=weight, learning_rate=0.02, **params)
        for weight in (0, 50)
    )
    assert violation_rate(strong, texts[300:]) < violation_rate(off, texts[300:]) / 2

    without = gradients(off, texts[300:], labels[300:])
    off.violation_penalty = GraphHCClassifier().violation_penalty
    penalised = gradients(off, texts[300:], labels[300:])
    for name in ("words.weight", "head.table.weight"):
        assert (penalised[name] - without[name]).abs().max() > 1e-6


# Prediction


def test_a_wide_beam_has_the_logits_of_training(model):
    network = model.network_
    with torch.no_grad():
        documents = model._encode(model.lexicon_.encode(PROBES))
        labels = torch.arange(len(model.classes_))
        dense = network.head(documents, labels, network.queries()).numpy()
        beam = network.beam(documents, len(labels))
    assert beam.labels.max() >= len(model.hierarchy_.roots)
    np.testing.assert_allclose(beam.logits, dense[beam.rows, beam.labels], atol=1e-4)


def test_more_label_columns_than_the_beam_is_wide_all_get_an_answer():
    texts = ["yes good true", "no bad false"]
    labels = [[[f"column{i}", text.split()[0]] for i in range(30)] for text in texts]
    data = texts * 12, labels * 12
    model = fit(data, data, beam=8)
    assert [sorted(answer) for answer in model.predict_labels(texts)] == [*map(sorted, labels)]


def test_texts_scored_in_sorted_batches_on_threads_come_back_in_order(model, monkeypatch):
    texts = [" ".join([text] * (row * 7 % 5 + 1)) for row, text in enumerate(corpus()[0] + PROBES)]
    alone = np.vstack([scores(model, [text]) for text in texts])
    monkeypatch.setattr("graphhc.estimators.neural_base._DOCUMENTS_AT_ONCE", 6)
    np.testing.assert_allclose(scores(model, texts), alone, atol=1e-5)


# Training


def test_the_kept_network_has_the_best_validation_score():
    texts, labels = corpus(copies=4, seed=1)
    valid = texts, labels[1:] + labels[:1]  # wrong on purpose: learning does not raise the score
    model = fit(valid=valid, linear_blend=False, sibling_softmax=False, epochs=6)
    history = [record["valid_micro_f1"] for record in model.history_]
    assert len(set(history)) > 1
    assert model.score(*valid) == pytest.approx(max(history), abs=1e-6)


def test_an_interrupted_fit_resumes_to_the_same_model(model, tmp_path, monkeypatch):
    train_epoch, started = Trainer._train_epoch, []

    def interrupted(trainer, *rest):
        started.append(len(trainer.history))
        if started == [0, 1, 2]:
            raise KeyboardInterrupt
        return train_epoch(trainer, *rest)

    monkeypatch.setattr(Trainer, "_train_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path)
    resumed = fit(checkpoint=tmp_path)
    assert started == [0, 1, 2, 2, 3]
    assert resumed.history_ == model.history_
    np.testing.assert_array_equal(scores(resumed), scores(model))
    for change in ({"dropout": 0.05}, {"data": corpus(seed=5)}):
        with pytest.raises(InputError, match="other data or other settings"):
            fit(checkpoint=tmp_path, **change)


def test_scoring_changes_nothing_in_the_model(model):
    before = scores(model), model.decoder_.to_dict(), len(model.lexicon_.vocabulary)
    texts, labels = corpus(seed=2)
    assert model.score([f"{text} novel" for text in texts], labels[::-1]) < 1
    np.testing.assert_equal(
        (scores(model), model.decoder_.to_dict(), len(model.lexicon_.vocabulary)), before
    )


def test_the_caller_s_generators_neither_move_nor_matter(model, tmp_path):
    def states():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002

    torch.rand(3)
    before = states()
    again = fit()
    again.save(tmp_path)
    load(tmp_path).explain("cat")
    np.testing.assert_equal(states(), before)
    np.testing.assert_array_equal(scores(again), scores(model))


@pytest.mark.parametrize("params", [{}, {"master": False}, {"word_order": False}], ids=str)
def test_texts_with_no_words_at_all_give_the_commonest_label(params):
    data = ["", "...", " "] * 4, [["a"], ["a"], ["b"]] * 4
    assert fit(data, data, epochs=1, **params).predict_labels([""]) == [["a"]]


@pytest.mark.parametrize(
    "params",
    [
        {"epochs": 0},
        {"window": 2.5},
        {"master": "no"},
        {"vectors": None},
        {"tokenizer": "split"},
        {"epochs": 2.5},
        {"steps": -1},
        {"channels": None},
        {"heads": 3},
        {"window": 1},
        {"readout": "mean"},
        {"dropout": 1},
        {"violation_penalty": float("nan")},
        {"device": "gpu"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(InputError, match=next(iter(params))):
        fit(**params)


def test_a_loaded_model_needs_no_training_library_nor_its_vector_file(model, tmp_path):
    file = tmp_path / "glove.txt"
    file.write_text("cat 1 0 0 0\ndog 0 1 0 0\napple 0 0 1 0\nunheard 0 0 1 1\n")
    with pytest.warns(UserWarning, match="has vectors for 3 of"):
        models = {"pretrained": model, "file": fit(vectors=file)}
    for name, fitted in models.items():
        fitted.save(tmp_path / name)
    file.unlink()
    script = f"""
import json, sys
sys.modules.update(dict.fromkeys(["gensim", "wordllama", "torch_geometric"]))
import graphhc.text.vectors
graphhc.text.vectors.WordVectors.pretrained = None
models = [graphhc.load(path) for path in sys.argv[1:]]
print(json.dumps([m.decision_function({PROBES}).toarray().tolist() for m in models]))
"""
    output = subprocess.check_output([sys.executable, "-c", script, *models], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(output), [*map(scores, models.values())], atol=1e-6)


# Size


class LargestArray(TorchFunctionMode):
    """Watches the bytes of the largest dense tensor, and NumPy's and Python's peak."""

    bytes = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.layout == torch.strided:
            self.bytes = max(self.bytes, result.untyped_storage().nbytes())
        return result

    def watch(self, job):
        tracemalloc.start()
        try:
            with self:
                result = job()
            self.bytes = max(self.bytes, tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        return result


def test_one_long_text_among_10000_short_ones_pads_nothing_and_is_read_to_its_end():
    texts, labels = corpus({f"{words} x": paths for words, paths in TOPICS.items()}, 2000)
    long = " ".join(f"w{i}" for i in range(19_999))
    data, largest = ([*texts, f"{long} cat"], [*labels, labels[0]]), LargestArray()
    model = largest.watch(lambda: fit(data, epochs=1, batch_size=512, channels=8))
    found = largest.watch(lambda: scores(model, [f"{long} cat", *texts, f"{long} glue"]))
    assert largest.bytes < 200e6  # one padded batch of word vectors would take 10 GB
    assert np.isfinite(found).all() and not np.array_equal(found[0], found[-1])
    assert ("w19998", "glue") in {edge[:2] for edge in model.word_graph(f"{long} glue")}


def test_nothing_is_dense_in_documents_by_labels_or_labels_by_labels(tmp_path):
    (tmp_path / "narrow.txt").write_text("".join(f"{x}0 1 2 3 4\n" for x in "abc"))
    texts = [f"a{i // 400} b{i // 20 % 20} c{i % 20}" for i in range(8000)]
    data, largest = (texts, [[text.split()] for text in texts]), LargestArray()
    valid = texts[:20], data[1][:20]
    small = {"vectors": tmp_path / "narrow.txt", "epochs": 1, "batch_size": 256, "channels": 4}
    with pytest.warns(UserWarning, match="has vectors for"):
        model = largest.watch(lambda: fit(data, valid, max_candidates=256, **small))
    assert largest.watch(lambda: model.predict(texts)).shape == (8000, 8420)
    assert largest.bytes < 8000 * 8420  # less than a byte for each pair


# Devices


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_with_no_gpu_a_fit_on_one_is_refused_and_a_model_from_one_opens(model, tmp_path):
    with pytest.raises(InputError, match="finds no GPU"):
        fit(device="cuda")
    model.save(tmp_path)
    np.testing.assert_allclose(scores(load(tmp_path, device="cuda")), scores(model), atol=1e-6)


@gpu
def test_a_gpu_is_used_and_its_model_scores_the_same_on_a_cpu(tmp_path):
    before = torch.cuda.get_rng_state()
    model = fit(device="auto", checkpoint=tmp_path / "checkpoint")
    assert all(parameter.is_cuda for parameter in model.network_.parameters())
    assert torch.equal(torch.cuda.get_rng_state(), before)
    assert model.score(list(TOPICS), list(TOPICS.values())) > 0.9
    assert ("Pet",) in model.explain("kitten purr")
    model.save(tmp_path / "model")
    on_cpu = load(tmp_path / "model", device="cpu")
    np.testing.assert_allclose(scores(on_cpu), scores(model), atol=1e-2)
    np.testing.assert_allclose(on_cpu.transform(PROBES), model.transform(PROBES), atol=1e-3)


@gpu
def test_a_cpu_s_model_scores_the_same_on_a_gpu(model, tmp_path):
    model.save(tmp_path)
    np.testing.assert_allclose(scores(load(tmp_path, device="cuda")), scores(model), atol=1e-2)
