import json
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig, BertModel

from graphhc import InputError, create, load
from graphhc.estimators.neural.pretrained import Pretrained
from graphhc.nn.transformer import Pieces, TransformerEncoder

TEXTS, LABELS = ["cat purr", "dog bark", "glue " * 50], ["cat", "dog", "misc"]


@pytest.fixture(scope="module")
def pretrained(tiny_transformer):
    return Pretrained.open(tiny_transformer)


@pytest.fixture
def folder(tiny_transformer, tmp_path):
    return Path(shutil.copytree(tiny_transformer, tmp_path / "bert"))


def fit(transformer, name="graphhc-bert", **params):
    return create(name, transformer=transformer, epochs=1, **params).fit(TEXTS, LABELS)


@given(st.lists(st.lists(st.sampled_from(["ab", "cd", "ef"]), max_size=100), min_size=1))
def test_chunks_hold_every_piece_once_between_special_tokens(pretrained, texts):
    chunks = pretrained.chunks([" ".join(words) for words in texts])
    found = [[] for _ in texts]
    parts = np.split(chunks.ids, chunks.lengths.cumsum())
    for document, ids in zip(chunks.documents, parts, strict=False):
        first, *words, last = map(pretrained._splitter.id_to_token, ids.tolist())
        assert (first, last) == ("[CLS]", "[SEP]") and len(ids) <= 32
        found[document] += words
    assert found == texts


def test_dropping_pieces_keeps_the_special_tokens(pretrained):
    chunks = pretrained.chunks(["ab cd ef", "", "gh"])
    fewer = chunks.without(chunks.ids != pretrained._splitter.token_to_id("cd"))
    assert fewer.lengths.tolist() == [3, 2, 2]
    np.testing.assert_array_equal(fewer.ids, pretrained.chunks(["cd", "", ""]).ids)


@pytest.mark.parametrize("join", ["", "-gru", "-graph", "-chunks"])
def test_the_end_of_a_long_text_counts(tiny_transformer, join):
    model = fit(tiny_transformer, encoder=f"transformer{join}")
    first, second = model.transform(["glue " * 200 + end for end in ("cat", "dog")])
    assert not np.allclose(first, second)


def test_chunks_are_joined_by_the_maximum_of_their_first_tokens(tiny_transformer):
    model, parts = fit(tiny_transformer, "bert-chunks"), ["ab " * 30, "cd ef"]
    bert, splitter = model.network_.encoder.model, model.pretrained_._splitter
    firsts = [bert(torch.tensor([splitter.encode(part).ids]))[0][0, 0] for part in parts]
    expected = torch.maximum(*firsts).detach()
    np.testing.assert_allclose(model.transform(["".join(parts)])[0], expected, atol=1e-5)


@pytest.mark.parametrize("master", [False, True])
def test_pieces_are_averaged_into_their_words_nodes(tiny_transformer, master):
    model = fit(tiny_transformer, encoder="transformer-graph", master=master)
    nodes = model._reader().inputs(model.lexicon_.encode(["Cat, purr cat", "", "dog"])).nodes
    dog = 2 + 2 * master
    assert nodes.tolist() == [-1, 0, 0, 1, 1, 0, 0, -1, -1, -1, -1, dog, dog, -1]


def test_a_large_batch_works_out_its_activations_again_to_the_same_end(tiny_transformer):
    expected = fit(tiny_transformer).transform(TEXTS)
    again = Mock(wraps=torch.utils.checkpoint.checkpoint)
    with patch.multiple("graphhc.nn.transformer", _MOST_KEPT=0, checkpoint=again):
        np.testing.assert_allclose(fit(tiny_transformer).transform(TEXTS), expected, atol=1e-5)
    assert again.called


@pytest.mark.parametrize("fine_tune", [False, True])
def test_the_transformer_moves_only_if_asked(tiny_transformer, fine_tune):
    start = Pretrained.open(tiny_transformer).take_model().state_dict()
    end = fit(tiny_transformer, "bert-chunks", fine_tune=fine_tune, batch_size=1)
    end = end.network_.encoder.model.state_dict()
    assert any(not torch.equal(start[key], end[key]) for key in start) == fine_tune


def test_a_saved_model_needs_no_source(folder, tmp_path):
    model, texts = fit(folder), [*TEXTS, "half a pair \ud83d [SEP]"]
    model.save(tmp_path / "model")
    shutil.rmtree(folder)
    np.testing.assert_array_equal(load(tmp_path / "model").transform(texts), model.transform(texts))


def test_code_in_a_models_folder_is_never_run(folder):
    (folder / "own.py").write_text("raise SystemExit('the code ran')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    saved = Pretrained(json.dumps(config | {"_attn_implementation_internal": "own"}), "", 32)
    assert saved.take_model().config._attn_implementation == "sdpa"
    (folder / "config.json").write_text(json.dumps(config))
    assert type(Pretrained.open(folder).take_model()).__name__ == "BertModel"
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="custom code"):
        Pretrained.open(folder)


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ("model.safetensors", "safetensors"),
        ("tokenizer.json", "tokenizer"),
        ("config.json", "config"),
    ],
)
def test_a_folder_that_lacks_a_file(folder, missing, message):
    torch.save(Pretrained.open(folder).take_model().state_dict(), folder / "pytorch_model.bin")
    (folder / missing).unlink()
    with pytest.raises(InputError, match=f"cannot use .*bert: .*{message}"):
        Pretrained.open(folder)


def test_a_folder_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        Pretrained.open(tmp_path / "absent")


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"graphhc\[transformers\]"):
        fit("any")


@pytest.mark.parametrize(("length", "has_dropout"), [(20, True), (300, False)])
def test_only_short_chunks_have_dropout_in_attention(length, has_dropout):
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=2, hidden_dropout_prob=0, **shape)
    encoder = TransformerEncoder(BertModel(config)).train()
    pieces = Pieces(torch.randn(length, 8), torch.tensor([length]), torch.tensor([0]), 1)
    assert torch.equal(encoder(pieces).states, encoder(pieces).states) != has_dropout
    assert torch.equal(encoder.eval()(pieces).states, encoder(pieces).states)
