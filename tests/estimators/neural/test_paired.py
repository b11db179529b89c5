import numpy as np
import pytest
import torch
from torch import nn

from graphhc import InputError, create, load
from graphhc.estimators.neural.networks import _average
from graphhc.estimators.neural.parts import ENCODERS, HEADS
from graphhc.estimators.neural.reading import TextLexicon
from graphhc.nn import Encoded
from graphhc.nn.layers import max_pool
from graphhc.training.checkpoints import Checkpoint
from graphhc.training.loop import Trainer

TEXTS = ["cat purr. kitten", "dog bark", "glue ruler", "", "cat"] * 2
LABELS = [[["Pet", "Cat"]], [["Pet", "Dog"]], [["Misc"]], [["Misc"]], [["Pet", "Cat"]]] * 2
SMALL = {"channels": 8, "hidden": 8, "epochs": 1, "batch_size": 4}


@pytest.fixture(scope="module")
def small(tmp_path_factory, tiny_transformer):
    """Small settings, with a word-vector file that is quicker to read than the pretrained one."""
    path, words = tmp_path_factory.mktemp("vectors") / "glove.txt", ["cat", "dog", "glue", "purr"]
    rows = zip(words, np.eye(4), strict=True)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))
    return SMALL | {"vectors": path, "transformer": tiny_transformer}


pytestmark = pytest.mark.filterwarnings("ignore:.*has vectors for")


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_any_encoder_pairs_with_any_head(small, tmp_path, encoder, head):
    model = create("cnn", encoder=encoder, head=head, **small).fit(TEXTS, LABELS)
    texts = ["cat. dog glue", "", "unheard " * 40]
    scores = model.decision_function(texts).toarray()
    assert np.isfinite(scores).all()
    model.save(tmp_path)
    model = load(tmp_path)
    alone = [model.decision_function([text]).toarray()[0] for text in texts]
    np.testing.assert_allclose(alone, scores, atol=1e-5)
    for words in model.explain("cat. dog glue").values():
        assert {"cat", "dog", "glue"} <= {word for word, _ in words}


class MaxEncoder(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer, self.out_channels = nn.Linear(width, 16), 16

    def forward(self, texts):
        states = self.layer(texts.x[texts.words])
        vectors = max_pool(states, texts.batch, texts.size)
        return Encoded(states, texts.batch, torch.ones(len(states)), vectors)


class PlainHead(nn.Linear):
    def __init__(self, width, hierarchy):
        super().__init__(width, len(hierarchy))

    def forward(self, documents, labels, true):
        return super().forward(documents.vectors)[:, labels]


def test_your_own_parts_train_and_must_be_passed_back_to_load(tmp_path):
    encoder = MaxEncoder(256)
    before = encoder.layer.weight.clone()
    model = create("cnn", encoder=encoder, head=PlainHead, epochs=40, learning_rate=0.05)
    assert model.fit(TEXTS, LABELS).score(TEXTS, LABELS) == 1
    assert torch.equal(encoder.layer.weight, before)
    with pytest.warns(UserWarning, match="your own (encoder|head) cannot be saved"):
        model.save(tmp_path)
    with pytest.raises(InputError, match=r"load\(path, head=\.\.\.\)"):
        load(tmp_path, encoder=MaxEncoder)
    again = load(tmp_path, encoder=MaxEncoder, head=PlainHead)
    assert (again.predict_proba(TEXTS) != model.predict_proba(TEXTS)).nnz == 0


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"encoder": "bilsmt"}, "did you mean 'bilstm'"),
        ({"head": "hmcn"}, "did you mean 'hmcn-"),
        ({"head": "hmcn-f", "hidden": 0}, "hidden of at least 1"),
        ({"encoder": "mpad", "steps": 0}, "steps of at least 1"),
        ({"encoder": lambda width: width}, "must make a torch module"),
        ({"head": PlainHead, "recursive_penalty": 1}, "recursive_penalty needs"),
    ],
)
def test_mistakes(small, params, message):
    with pytest.raises(InputError, match=message):
        create("cnn", **small | params).fit(TEXTS, LABELS)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_word_vectors_move_only_if_asked(small, fine_tune):
    model = create("mpad", **small, fine_tune=fine_tune).fit(TEXTS, LABELS)
    moved = (model.network_.words.weight - model._word_table().weight).abs().max()
    assert (moved > 1e-3) == fine_tune


@pytest.mark.parametrize("penalty", ["violation_penalty", "recursive_penalty"])
def test_each_penalty_adds_to_the_loss(small, penalty):
    model = create("hmcn-f", **small | {"violation_penalty": 0}).fit(TEXTS, LABELS)
    model.network_.head.output.bias.weight.data[model.classes_.index(("Pet", "Cat"))] = 9
    batch = model.lexicon_.encode(TEXTS), model.hierarchy_.encode(LABELS)
    assert model._loss(*batch) < model.set_params(**{penalty: 1.0})._loss(*batch)


def test_estimates_are_averaged_as_probabilities():
    logits = torch.tensor([[0.0, 3, -200], [2, -1, -200]])
    torch.testing.assert_close(_average(logits).sigmoid(), logits.sigmoid().mean(0))


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ('It cost 3.5 pounds. "Really?" Yes!', [5, 2, 2]),
        ("A title\r\n\r\nand a wrapped\nline ... . ", [2, 4]),
        ("小猫吃鱼。狗叫", [4, 2]),
        (["ready", "tokens", ".", "more"], [3, 1]),
        ("", [0]),
    ],
)
def test_sentences(text, lengths):
    _, corpus = TextLexicon.fit(["One. Two", text])
    sentences, documents = corpus.sentences(None)
    assert sentences.lengths.tolist() == [1, 1, *lengths]
    assert documents.tolist() == [0, 0] + [1] * len(lengths)


@pytest.mark.parametrize(("name", "inherits"), [("hft-cnn", True), ("woft-cnn", False)])
def test_a_level_starts_from_the_one_above_only_in_hft(small, monkeypatch, name, inherits):
    starts, run = [], Trainer.run

    def watch(trainer, sizes, *rest):
        starts.append((len(sizes), trainer.network.encoder.filters[0].weight.clone()))
        return run(trainer, sizes, *rest)

    monkeypatch.setattr(Trainer, "run", watch)
    labels = [[["A", "x", "1"]], [["A", "y"]], [["B"]], [["A"]], []]
    model = create(name, **small).fit(TEXTS[:5], labels)
    assert [documents for documents, _ in starts] == [5, 4, 2]
    assert (
        torch.equal(starts[1][1], model.levels_[0].network_.encoder.filters[0].weight) == inherits
    )
    assert [record["level"] for record in model.history_] == [1, 2, 3]


@pytest.mark.parametrize("name", ["hft-cnn", "graphhc-bert"])
def test_a_resumed_fit_equals_an_unbroken_one(small, monkeypatch, tmp_path, name):
    model, save = create(name, **small | {"epochs": 2}), Checkpoint.write
    expected = model.fit(TEXTS, LABELS).decision_function(TEXTS).toarray()

    def save_and_stop(checkpoint, state):
        save(checkpoint, state)
        if checkpoint.folder.name != "level-1":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "write", save_and_stop)
        model.fit(TEXTS, LABELS, checkpoint=tmp_path)
    found = model.fit(TEXTS, LABELS, checkpoint=tmp_path).decision_function(TEXTS).toarray()
    np.testing.assert_array_equal(found, expected)
