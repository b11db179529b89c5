"""The heads that graphhc's label attention is compared with.

A head takes ``documents`` (``Encoded``), ``labels [C]`` (sorted, so by depth, with each one's
parents among them) and ``true [B, C]``, which is ``None`` at prediction. It returns logits
``[B, C]``, or ``[K, B, C]`` for K estimates that are trained apart and averaged.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphhc.nn.graph_encoder import Encoded
from graphhc.nn.layers import BatchNorm, attention_pool, fast_products

_PACE = 8.0  # over the root of the width, it keeps a step in the logits alike for all widths
_PARENT_CHANNELS = 64


class LabelLayer(nn.Module):
    """A linear layer with a row for each label, which reads and updates only the rows asked for."""

    def __init__(self, width: int, labels: int):
        super().__init__()
        self.table, self.bias = _sparse(torch.zeros(labels, width)), _sparse(torch.zeros(labels, 1))
        self.scale = _PACE / width**0.5

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        return self.bias(labels).T.addmm(x, self._rows(labels).T, alpha=self.scale)

    def _rows(self, labels: Tensor) -> Tensor:
        """Prediction asks for all the labels, or a whole level. Those need no copy."""
        if not torch.is_grad_enabled() and len(labels) and (labels.diff() == 1).all():
            return self.table.weight[labels[0] : labels[-1] + 1]
        return self.table(labels)


class FlatHead(nn.Module):
    """Batch norm, a ReLU layer of ``hidden`` units (0 for none), dropout, and a logit a label.

    Max-pooled vectors all point nearly the same way. Unless they are standardised, a rare label
    spends its few examples on that direction.
    """

    def __init__(self, in_channels: int, labels: int, hidden: int = 0, dropout: float = 0.5):
        super().__init__()
        layer = [nn.Linear(in_channels, hidden), nn.ReLU()] if hidden else []
        self.norm = BatchNorm(in_channels, eps=1e-3, affine=False)
        self.features = nn.Sequential(*layer, nn.Dropout(dropout))
        self.output = LabelLayer(hidden or in_channels, labels)

    def forward(self, documents: Encoded, labels: Tensor, true: Tensor | None = None) -> Tensor:
        x = self.norm(documents.vectors)
        with fast_products(x, self.training):
            return self.output(self.features(x), labels).to(x.dtype)


class _LevelHead(nn.Module):
    depth: Tensor

    def __init__(self, depth: Tensor, hidden: int):
        super().__init__()
        if hidden < 1:
            raise ValueError(f"this head needs hidden of at least 1, not {hidden}")
        self.register_buffer("depth", depth.long(), persistent=False)
        self.levels = int(depth.max()) + 1
        self.output = LabelLayer(hidden, len(depth))

    def sizes(self, labels: Tensor) -> list[int]:
        """Return how many of the labels are at each level."""
        return torch.bincount(self.depth[labels], minlength=self.levels).tolist()


class HMCNHead(_LevelHead):
    r"""The head of "Hierarchical Multi-Label Classification Networks" (Wehrmann et al., 2018).

    .. math::
        G_1 = \phi(W_1 x), \quad G_h = \phi(W_h [G_{h-1}; x]), \quad
        z^{local}_h = W^L_h\, \phi(W^T_h G_h), \quad z^{global} = W^G G_H

    :math:`x` is the standardised document vector, and :math:`\phi` is ReLU, batch norm and
    dropout. It returns the local and the global logits, ``[2, B, C]``.

    Args:
        depth: Each label's level, from 0.
        recurrent: HMCN-R: :math:`G_h` is the output of one LSTM cell that reads :math:`x` at
            every level, and the levels share :math:`W^T`.
    """

    def __init__(
        self,
        in_channels: int,
        depth: Tensor,
        hidden: int = 384,
        dropout: float = 0.5,
        recurrent: bool = False,
    ):
        super().__init__(depth, hidden)

        def phi() -> nn.Module:
            return nn.Sequential(nn.ReLU(), BatchNorm(hidden), nn.Dropout(dropout))

        self.norm = BatchNorm(in_channels, affine=False)
        self.cell = nn.LSTMCell(in_channels, hidden) if recurrent else None
        widths = [] if recurrent else [in_channels + hidden * (h > 0) for h in range(self.levels)]
        self.flow = nn.ModuleList(nn.Sequential(nn.Linear(w, hidden), phi()) for w in widths)
        self.transitions = nn.ModuleList(nn.Linear(hidden, hidden) for _ in widths or [0])
        self.local = nn.ModuleList(phi() for _ in range(self.levels))
        self.whole = LabelLayer(hidden, len(depth))

    def forward(self, documents: Encoded, labels: Tensor, true: Tensor | None = None) -> Tensor:
        flow, local = list(self._flow(self.norm(documents.vectors))), []
        for level, own in enumerate(labels.split(self.sizes(labels))):
            transition = self.transitions[level if self.cell is None else 0]
            local.append(self.output(self.local[level](transition(flow[level])), own))
        return torch.stack([torch.cat(local, dim=1), self.whole(flow[-1], labels)])

    def _flow(self, x: Tensor) -> Iterator[Tensor]:
        above, state = x[:, :0], None
        for level in range(self.levels):
            if self.cell is None:
                above = self.flow[level](torch.cat([above, x], dim=1))
            else:
                above, _ = state = self.cell(x, state)
            yield above


class LevelAttentionHead(_LevelHead):
    r"""Attention that reads the text anew at each level, after Sinha et al. (2018).

    With :math:`e` the vector of the parent and :math:`\bar h_i = [h_i; e]`, head :math:`k` pools

    .. math::
        m_k = \sum_i \mathrm{softmax}_i(v_k^\top \tanh(W \bar h_i))\, \bar h_i

    and a ReLU layer on all the :math:`m_k` classifies the level. The parent is the true one in
    training and the predicted one after. With several, :math:`e` is their mean.

    Args:
        in_channels: The width of the word states.
        depth: Each label's level, from 0.
    """

    def __init__(
        self,
        in_channels: int,
        depth: Tensor,
        hidden: int = 256,
        dropout: float = 0.5,
        heads: int = 4,
    ):
        super().__init__(depth, hidden)
        if heads < 1:
            raise ValueError(f"level attention needs heads of at least 1, not {heads}")
        self.parents = _sparse(0.5 * torch.randn(len(depth), _PARENT_CHANNELS))
        self.from_word = nn.Linear(in_channels, _PARENT_CHANNELS)
        self.from_parent = nn.Linear(_PARENT_CHANNELS, _PARENT_CHANNELS, bias=False)
        self.attention = nn.Linear(_PARENT_CHANNELS, heads, bias=False)
        self.features = nn.Sequential(
            nn.Linear(heads * in_channels + _PARENT_CHANNELS, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
        )

    def forward(self, documents: Encoded, labels: Tensor, true: Tensor | None = None) -> Tensor:
        states, batch, weights, vectors = documents
        words, hidden = self.from_word(states), (weights == 0).unsqueeze(1)
        parent, sizes = vectors.new_zeros(len(vectors), _PARENT_CHANNELS), self.sizes(labels)
        levels = []
        for level, own in enumerate(labels.split(sizes)):
            if not len(own):
                break
            scores = self.attention((words + self.from_parent(parent)[batch]).tanh())
            pooled = attention_pool(
                states, scores.masked_fill(hidden, -torch.inf), batch, len(parent)
            )
            logits = self.output(self.features(torch.cat([pooled, parent], dim=1)), own)
            levels.append(logits)
            if true is None:  # the best label, and any other that is likelier than not
                chosen = (logits >= logits.amax(dim=1, keepdim=True).clamp(max=0)).to(logits.dtype)
            else:
                chosen = true.split(sizes, dim=1)[level]
            parent = F.normalize(chosen, p=1) @ self.parents(own)
        return torch.cat(levels, dim=1)


def _sparse(weights: Tensor) -> nn.Embedding:
    return nn.Embedding.from_pretrained(weights, freeze=False, sparse=True)
