import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.testing import assert_close

from graphhc.nn import LabelAttention


def words(sizes, channels=4):
    batch = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    return torch.randn(len(batch), channels).double(), batch


def dense(module, queries, states, batch, weights):
    """Return the logits ``[B, K]`` and the attention ``[N, K]``, a document and head at a time."""
    logits = queries.new_zeros(queries.shape[:2])
    attention = queries.new_zeros(len(states), queries.shape[1])
    for row, own in enumerate(queries):
        shown = (batch == row) & (weights > 0)
        slices = own.chunk(module.heads, dim=1), states[shown].chunk(module.heads, dim=1)
        for head, (q, h) in enumerate(zip(*slices, strict=True)):
            similarity = h @ q.T
            scores = module.log_sharpness[head].exp() * similarity + weights[shown, None].log()
            shares = scores.softmax(dim=0)
            logits[row] += module.gain[head] * (shares * similarity).sum(dim=0)
            attention[shown] += shares / module.heads
    return logits, attention


@given(st.lists(st.integers(0, 12), min_size=1, max_size=5), st.sampled_from([1, 2, 4]))
@example([1, 40, 0, 2, 0], 2)  # the long document takes several blocks
@example([0], 1)
def test_logits_attention_and_gradients_equal_the_dense_equation(scrambled, sizes, heads):
    torch.manual_seed(sum(sizes))
    module, (states, batch) = scrambled(LabelAttention(4, heads)), words(sizes)
    queries = torch.randn(len(sizes), 3, 4).double()
    weights = torch.rand(len(batch)).double() * (torch.rand(len(batch)) > 0.3)
    inputs = [queries.requires_grad_(), states.requires_grad_(), *module.parameters()]
    found = module(queries, states, batch, weights)
    logits, attention = dense(module, queries, states, batch, weights)
    assert_close(found, logits)
    assert_close(module.attention(queries, states, batch, weights), attention)
    assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (found, logits)))


def test_shared_queries_and_equal_weights_are_the_defaults(scrambled):
    module, (states, batch) = scrambled(LabelAttention(4, 2)), words([2, 0, 30, 1])
    queries = torch.randn(3, 4).double()
    expected, _ = dense(module, queries.expand(4, -1, -1), states, batch, torch.ones(33).double())
    assert_close(module(queries, states, batch), expected)


def test_a_label_attends_to_the_word_that_matches_it_even_at_a_large_scale():
    states, batch = 100 * torch.eye(3), torch.zeros(3, dtype=torch.long)
    module = LabelAttention(3)
    assert_close(module.attention(states.flip(0), states, batch), torch.eye(3).flip(0))
    assert module(states, states, batch).isfinite().all()


@pytest.mark.parametrize("heads", [0, 3])
def test_heads_must_divide_the_channels(heads):
    with pytest.raises(ValueError, match="heads must divide the 4 channels"):
        LabelAttention(4, heads)


def test_shared_queries_over_no_words_score_zero():
    assert LabelAttention(4).double()(torch.ones(3, 4).double(), *words([0])).tolist() == [[0] * 3]
