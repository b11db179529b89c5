"""Every model on data that is large in one direction.

The usual run takes small networks. ``pytest -m full_size`` takes each model's defaults.
"""

import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch

from graphhc import Hierarchy, InputError, create
from graphhc.estimators.registry import MODELS

SMALL = {"channels": 8, "hidden": 8, "batch_size": 1024, "max_candidates": 256}
SMALL |= {"trees": 3, "learner": "pr-tfidf"}
NEEDS_FEW_LABELS = ["flat", "per-level", "hmc-tree", "hmc-adaboost", "ensemble"]
FULL = pytest.param(True, id="full", marks=pytest.mark.full_size)
MB = 2**20


@pytest.fixture
def make(name, full, tiny_transformer):
    def make(**params):
        model = create(name, random_state=0)
        small = {} if full else {**SMALL, "transformer": tiny_transformer}
        own = model.get_params()
        return model.set_params(**{k: v for k, v in (small | params).items() if k in own})

    return make


@contextmanager
def at_most(size):
    """Let the process take so many more bytes. An array counts even if it is never written."""
    if sys.platform != "linux" or torch.cuda.is_available():
        pytest.skip("needs Linux's limit on memory, which CUDA's own mappings would break")
    pages = int(Path("/proc/self/statm").read_text().split()[5])
    stacks = 32 * MB * torch.get_num_threads()
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(
        resource.RLIMIT_DATA, (pages * resource.getpagesize() + stacks + size, before[1])
    )
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def test_the_limit_stops_a_dense_array():
    with at_most(100 * MB), pytest.raises(MemoryError):
        np.zeros((100_000, 100_000), bool)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.full_size] * (".neural." in model.path))
        for name, model in MODELS.items()
    ],
)
def test_500_labels_with_three_examples_each(name):
    labels = [[[f"group{i % 25}", f"item{i}"]] for i in range(500)]
    topics = [[f"kind{i % 25}", f"word{i}", f"term{i}"] for i in range(500)]
    random = np.random.default_rng(0)
    fillers = random.choice(["the", "new", "red", "big", "nice"], (3, 500))
    texts = [
        " ".join(random.permutation([*words, filler]))
        for row in fillers
        for words, filler in zip(topics, row, strict=True)
    ]
    model = create(name, random_state=0, **{"trees": 3} if name == "ensemble" else {})
    assert model.fit(texts, labels * 3).score(list(map(" ".join, topics)), labels) > 0.8


@pytest.mark.parametrize("full", [pytest.param(False, id="small"), FULL])
@pytest.mark.parametrize("name", MODELS)
def test_one_text_of_20000_words_pads_no_other(make, full):
    short = 10_000 if full else 2000
    texts = [f"a {('cat', 'dog')[i % 2]} w{i % 97} is here" for i in range(short)]
    texts.insert(short // 2, " ".join(f"w{i}" + "." * (i % 5 == 4) for i in range(20_000)))
    labels = [[["Pet", text.split()[1]]] for text in texts]
    with at_most((3000 if full else 800) * MB):
        model = make(epochs=1, rounds=5).fit(texts, labels)
        scores = model.decision_function(texts)
    assert scores.shape[0] == len(texts) and np.isfinite(scores.data).all()
    vocabulary = model.lexicon_.vocabulary if hasattr(model, "lexicon_") else model.vocabulary_
    assert "w19999" in vocabulary.words


@pytest.fixture(scope="module")
def one_label_each(full):
    """Texts, their labels, and a hierarchy of three levels."""
    numbers = range(100_000 if full else 16_000)
    texts = [f"a{i // 2500} b{i // 50} c{i % 50}" for i in numbers]
    labels = [[[f"a{i // 2500}", f"b{i // 50}", f"c{i}"]] for i in numbers]
    return texts, labels, Hierarchy.from_labels(labels)


@pytest.mark.parametrize("full", [pytest.param(False, id="small"), FULL], scope="module")
@pytest.mark.parametrize("name", MODELS)
def test_no_array_is_documents_by_labels(make, name, full, one_label_each):
    texts, labels, hierarchy = one_label_each
    model, some = make(hierarchy=hierarchy, epochs=1), (texts[::500], labels[::500])
    with at_most((4000 if full else 800) * MB):
        if name in NEEDS_FEW_LABELS and (full or model._dense_targets):
            with pytest.raises(InputError, match=r"use .*graphhc"):
                model.fit(texts, labels, some)
            return
        asked = texts[::10]
        scores = model.fit(texts, labels, some).decision_function(asked)
    assert scores.shape == (len(asked), len(hierarchy)) and scores.nnz < 1000 * len(asked)
