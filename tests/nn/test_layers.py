import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from graphhc.nn.layers import WORD_SCALE, WordInput, fast_products, map_padded


@given(st.lists(st.integers(0, 12) | st.sampled_from([300, 5000]), min_size=1).filter(any))
def test_padded_blocks_keep_each_sequence_whole_and_waste_little(lengths):
    x, masks = torch.arange(sum(lengths)).unsqueeze(1), []

    def running_sum(block, mask):
        masks.append(mask)
        return block.cumsum(1)

    found = map_padded(running_sum, x, torch.tensor(lengths))
    assert torch.equal(found, torch.cat([part.cumsum(0) for part in x.split(lengths)]))
    assert all(mask.numel() <= max(256, 4 / 3 * mask.sum()) for mask in masks)


@pytest.mark.parametrize("share", [0, 0.25, 0.5])
def test_each_token_has_its_own_dropout_and_keeps_its_mean(share):
    found = WordInput(share)(torch.ones(1, 11), torch.zeros(4001, dtype=torch.long))
    assert_close((found == 0).float().mean(0), torch.full((11,), float(share)), atol=0.03, rtol=0)
    assert_close(found.max().item(), WORD_SCALE / (1 - share))


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_bfloat16_is_only_for_training_on_hardware_that_has_it(monkeypatch, native, training):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    x = torch.eye(2)
    with fast_products(x, training):
        assert ((x @ x).dtype == torch.bfloat16) == (native and training)
