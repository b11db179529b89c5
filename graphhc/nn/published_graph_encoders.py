"""The word-graph encoders that graphhc is compared with."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from graphhc.nn.graph_encoder import Encoded, GraphInput
from graphhc.nn.layers import (
    WORD_SCALE,
    BatchNorm,
    WordInput,
    attention_pool,
    fast_products,
    max_pool,
    places,
)
from graphhc.nn.mpad import MPADEncoder, MPADUpdate
from graphhc.nn.segments import WeightedSum, segment_sum


class MPADDocumentEncoder(nn.Module):
    """MPAD as published (Nikolentzos et al., 2020): its steps concatenated, then batch norm.

    Args:
        channels, steps: As in ``MPADEncoder``.
        dropout: Applied to the word vectors.
    """

    def __init__(self, in_channels: int, channels: int = 64, steps: int = 2, dropout: float = 0.5):
        super().__init__()
        self.mpad = MPADEncoder(in_channels, channels, steps, "concat")
        for layer in self.mpad.modules():
            if isinstance(layer, nn.Linear):  # torch's usual start lets messages fade in the MLP
                nn.init.kaiming_normal_(layer.weight)
        self.input, self.norm = WordInput(dropout), BatchNorm(self.mpad.out_channels)
        self.state_channels, self.out_channels = channels, self.mpad.out_channels

    def forward(self, graphs: GraphInput) -> Encoded:
        if self.training:
            with fast_products(graphs.x, self.training):
                start = self.mpad.project(self.input(graphs.x, graphs.words)).to(graphs.x.dtype)
        else:  # without dropout, each distinct word is projected only once
            start = self.mpad.project(WORD_SCALE * graphs.x).index_select(0, graphs.words)
        master = graphs.counts == 0
        states, vectors = self.mpad.propagate(
            start, graphs.edge_index, graphs.edge_weight, graphs.batch, master, graphs.size
        )
        return Encoded(states, graphs.batch, (~master).to(states.dtype), self.norm(vectors))


class Sentences(NamedTuple):
    """A word graph for each sentence. Every document has at least one sentence."""

    x: Tensor  # [U, D] it stands in for ``graphs.x``
    graphs: GraphInput
    documents: Tensor  # [S] each sentence's document, sorted
    size: int  # the number of documents


class MPADSentenceEncoder(nn.Module):
    """MPAD's hierarchical variants: encode each sentence, then join the sentences' vectors.

    Args:
        join: By ``"attention"``; or by ``steps`` more steps with no master node, in which a
            sentence hears from all the others (``"clique"``) or the one before it (``"path"``).
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 64,
        steps: int = 2,
        join: Literal["attention", "clique", "path"] = "attention",
    ):
        super().__init__()
        self.join, self.sentences = join, MPADDocumentEncoder(in_channels, channels, steps)
        self.project = nn.Linear(self.sentences.out_channels, channels)
        more = 0 if join == "attention" else steps
        self.updates = nn.ModuleList(MPADUpdate(channels) for _ in range(more))
        self.attention = nn.ModuleList(
            nn.Sequential(nn.Linear(channels, channels), nn.Tanh(), nn.Linear(channels, 1, False))
            for _ in range(more or 1)
        )
        self.state_channels, self.out_channels = channels, channels * (more or 1)
        self.norm = BatchNorm(self.out_channels)

    def forward(self, texts: Sentences) -> Encoded:
        words, documents = self.sentences(texts.graphs._replace(x=texts.x)), texts.documents
        x, steps = self.project(words.vectors), []
        for step, attention in enumerate(self.attention):
            if self.updates:
                x = self.updates[step](self.messages(x, documents), x)
            steps.append(attention_pool(x, attention(x), documents, texts.size))
        vectors = self.norm(torch.cat(steps, dim=1))
        return Encoded(words.states, documents[words.batch], words.weights, vectors)

    def messages(self, x: Tensor, documents: Tensor) -> Tensor:
        """Return the mean of each sentence's neighbours. A clique's edges are never listed."""
        if self.join == "path":
            return x.roll(1, 0) * (places(documents) > 0).unsqueeze(1)
        sizes = torch.bincount(documents)
        others = segment_sum(x, documents, len(sizes)).index_select(0, documents) - x
        return others / (sizes[documents] - 1).clamp(min=1).unsqueeze(1)


class GraphCNNEncoder(nn.Module):
    r"""Graph convolution and pooling in turn, after Peng et al. (2018).

    .. math::
        H' = \mathrm{ReLU}(H U + A H V)

    Pooling keeps the half of a document's nodes with the highest learned gate, and the edges
    between them. The document's vector is each layer's maximum over nodes, side by side.

    Args:
        dropout: Applied to the word vectors.
    """

    def __init__(
        self, in_channels: int, channels: int = 128, layers: int = 2, dropout: float = 0.25
    ):
        super().__init__()
        if layers < 1:
            raise ValueError(f"a graph CNN needs steps of at least 1, not {layers}")
        widths = [in_channels] + [channels] * (layers - 1)
        self.convolutions = nn.ModuleList(nn.Linear(2 * width, channels) for width in widths)
        self.gates = nn.ModuleList(nn.Linear(channels, 1) for _ in widths[1:])
        self.input = WordInput(dropout)
        self.state_channels, self.out_channels = channels, channels * layers

    def forward(self, graphs: GraphInput) -> Encoded:
        x = self.input(graphs.x, graphs.words)
        batch, edges, weights = graphs.batch, graphs.edge_index, graphs.edge_weight
        states, vectors = [], []
        for layer, convolution in enumerate(self.convolutions):
            if layer:
                gate = self.gates[layer - 1](x)
                kept = _better_half(gate.detach().squeeze(1), batch)
                whole = kept[edges].all(dim=0)
                edges, weights = (kept.cumsum(0) - 1)[edges[:, whole]], weights[whole]
                x, batch = (2 * gate.sigmoid() * x)[kept], batch[kept]
            heard = WeightedSum(edges[0], edges[1], weights, len(x))(x)
            x = convolution(torch.cat([x, heard], dim=1)).relu()
            states.append(x)
            vectors.append(max_pool(x, batch, graphs.size))
        shown = (graphs.counts > 0).to(x.dtype)
        return Encoded(states[0], graphs.batch, shown, torch.cat(vectors, dim=1))


def _better_half(scores: Tensor, batch: Tensor) -> Tensor:
    order = scores.argsort(descending=True, stable=True)
    order = order[batch[order].argsort(stable=True)]
    return (2 * places(batch) < torch.bincount(batch)[batch])[order.argsort()]
