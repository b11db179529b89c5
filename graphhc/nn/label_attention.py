"""Labels as queries over a document's words."""

import torch
from torch import Tensor, nn

from graphhc.nn.segments import segment_max, segment_sum


class LabelAttention(nn.Module):
    r"""Scores a label by the words that its vector attends to.

    Head :math:`k` sees its own slice of the channels. For label vector :math:`q`, word states
    :math:`h_i` and prior word weights :math:`w_i`:

    .. math::
        s_{ki} = q_k^\top h_{ki}, \quad
        \alpha_{ki} = \mathrm{softmax}_i(\tau_k s_{ki} + \log w_i), \quad
        \mathrm{logit} = \sum_k g_k \sum_i \alpha_{ki} s_{ki}

    Each head learns its sharpness :math:`\tau_k` and its gain :math:`g_k`. Documents are cut into
    blocks of about the mean length, so one long document does not pad the others.

    Args:
        channels: The width of both label vectors and word states.
        heads: A divisor of ``channels``.
        gain: Where the gains start.

    Shapes:
        - input: ``queries [B, K, channels]`` (each document's own labels) or ``[K, channels]``,
          ``states [N, channels]``, ``batch [N]`` (sorted), ``weights [N]`` (0 hides a word).
        - output: logits ``[B, K]``; 0 for a document with no word. With shared queries, ``B``
          ends at the last document that has one.
    """

    def __init__(self, channels: int, heads: int = 1, gain: float = 1.0):
        super().__init__()
        if heads < 1 or channels % heads:
            raise ValueError(f"heads must divide the {channels} channels, and {heads} does not")
        self.heads = heads
        self.log_sharpness = nn.Parameter(torch.linspace(1, 2, heads))
        self.gain = nn.Parameter(torch.full((heads,), gain))

    def forward(
        self, queries: Tensor, states: Tensor, batch: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        similarity, odds, totals, owner, _ = self._attend(queries, states, batch, weights)
        attended = segment_sum((odds * similarity).sum(3), owner, len(totals)) / totals
        return (attended * self.gain.unsqueeze(1)).sum(1)

    def attention(
        self, queries: Tensor, states: Tensor, batch: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        r"""Return ``[N, K]``: :math:`\alpha` for each word and label, as a mean over heads."""
        _, odds, totals, owner, slots = self._attend(queries, states, batch, weights)
        return (odds / totals[owner].unsqueeze(3)).mean(1).mT.flatten(0, 1)[slots]

    def _attend(
        self, queries: Tensor, states: Tensor, batch: Tensor, weights: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        if queries.dim() == 2:
            queries = queries.expand(int(batch[-1]) + 1 if len(batch) else 1, -1, -1)
        documents, labels, channels = queries.shape
        owner, slots, length = _blocks(batch, documents, labels)
        if len(owner) > documents:
            queries = queries.index_select(0, owner)
        words = segment_sum(states, slots, len(owner) * length)
        prior = states.new_full((len(words),), -torch.inf)
        prior[slots] = 0 if weights is None else weights.detach().log().to(prior.dtype)

        split = (len(owner), -1, self.heads, channels // self.heads)
        words, queries = words.view(split), queries.reshape(split)
        similarity = queries.transpose(1, 2) @ words.permute(0, 2, 3, 1)  # [blocks, heads, K, n]
        sharpness = self.log_sharpness.exp().view(-1, 1, 1)
        scores = prior.view(-1, 1, 1, length).addcmul(similarity, sharpness)
        peaks = segment_max(scores.detach().amax(3), owner, documents)
        odds = (scores - peaks[owner].unsqueeze(3)).exp()
        totals = segment_sum(odds.sum(3), owner, documents).clamp(min=1)  # [B, heads, K]
        return similarity, odds, totals, owner, slots


def _blocks(batch: Tensor, documents: int, least: int) -> tuple[Tensor, Tensor, int]:
    """Return each block's document, each word's place among the blocks, and a block's length."""
    sizes = torch.bincount(batch, minlength=documents)
    length = max(min(int(sizes.max()), max(least, 5 * len(batch) // (4 * documents))), 1)
    counts = ((sizes + length - 1) // length).clamp(min=1)
    shifts = (counts.cumsum(0) - counts) * length - (sizes.cumsum(0) - sizes)
    slots = torch.arange(len(batch), device=batch.device) + shifts[batch]
    return torch.repeat_interleave(counts), slots, length
