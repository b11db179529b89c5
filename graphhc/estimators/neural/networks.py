"""Any encoder with any head, behind the default model's loss and beam."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphhc.estimators.graph.beam import Beam, Guide, search
from graphhc.estimators.graph.network import GraphNetwork
from graphhc.nn.graph_encoder import Encoded
from graphhc.training.candidates import Candidates


class LabelNetwork(GraphNetwork):
    """Graphhc's label head on another encoder, whose output it brings to one width and scale."""

    def __init__(self, *parts: Any, state_width: int):
        super().__init__(*parts)
        width = self.head.table.embedding_dim
        self.widen = nn.Identity() if state_width == width else nn.Linear(state_width, width)

    def encode(self, inputs: Any) -> Encoded:
        states, batch, weights, vectors = self.encoder(inputs)
        states, vectors = (F.normalize(x, eps=1e-3) for x in (self.widen(states), vectors))
        return Encoded(states, batch, weights, vectors)

    def logits(self, documents: Encoded, labels: Tensor) -> Tensor:
        return self.head(documents, labels, self.queries()[labels])


class HeadNetwork(GraphNetwork):
    """A head as in ``graphhc.nn.heads``. It is trained on candidates, and predicts every label."""

    head: Any

    def encode(self, inputs: Any) -> Encoded:
        return self.encoder(inputs)

    def loss(
        self, documents: Encoded, found: Candidates, violation: float, recursive: float
    ) -> Tensor:
        labels, true, edges = map(self._tensor, (found.labels, found.targets, found.edges))
        estimates = self.head(documents, labels, true).reshape(-1, *true.shape)
        loss = torch.stack([self.cross_entropy(x, true, found.labels) for x in estimates]).sum()
        if violation:
            loss = loss + violation * self.violation(_average(estimates), edges)
        if recursive:
            loss = loss + recursive * self.recursive(self.head.output.table(labels), edges)
        return loss

    def logits(self, documents: Encoded, labels: Tensor) -> Tensor:
        return _average(self._estimates(documents)[:, :, labels])

    def beam(self, documents: Encoded, width: int, guide: Guide | None = None) -> Beam:
        estimates = self._estimates(documents)
        flat, size = estimates.flatten(1), estimates.shape[2]

        def match(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
            return _average(flat[:, self._tensor(rows * size + labels)]).cpu().numpy()

        return search(match, estimates.shape[1], self.families, width, guide)

    def _estimates(self, documents: Encoded) -> Tensor:
        """Return ``[K, B, L]`` logits."""
        estimates = self.head(documents, self._tensor(np.arange(len(self.families.of))), None)
        return estimates.reshape(-1, *estimates.shape[-2:])


def _average(estimates: Tensor) -> Tensor:
    """The logit of the mean of several estimates' probabilities."""
    if len(estimates) == 1:
        return estimates[0]
    return F.logsigmoid(estimates).logsumexp(0) - F.logsigmoid(-estimates).logsumexp(0)
