"""A Hugging Face encoder over texts of any length."""

from functools import partial
from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from graphhc.nn.graph_encoder import Encoded, GraphEncoder, GraphInput
from graphhc.nn.layers import fast_products, map_padded, max_pool
from graphhc.nn.segments import WeightedSum
from graphhc.nn.sequence_encoders import BiRNN

_MOST_KEPT = 8192  # tokens; a larger batch works out its activations again in the backward pass
_LONGEST_DROPPED = 192  # tokens; dropout makes a CPU hold the attention matrix, so longer have none


class Pieces(NamedTuple):
    """Word pieces in chunks that a transformer can read. Every document has at least one chunk."""

    x: Tensor  # [N, E] their input embeddings
    lengths: Tensor  # [K] of the chunks, special tokens included
    documents: Tensor  # [K] each chunk's document, sorted
    size: int  # the number of documents
    graphs: GraphInput | None = None
    nodes: Tensor | None = None  # [N] each piece's node in ``graphs``; -1 for a special token


class TransformerEncoder(nn.Module):
    """Reads each chunk on its own, and joins a document's chunks.

    It trains in bfloat16 where the hardware has it, and always predicts in float32.

    Args:
        model: Takes ``inputs_embeds`` and ``attention_mask``, as ``transformers.AutoModel`` does.
        join: The ``"mean"`` of the token states; that after a ``"gru"`` in both directions; a
            ``GraphEncoder`` whose nodes start as the mean of their pieces (``"graph"``); or the
            maximum over the chunks' ``"first"`` tokens.
        channels, steps: Those of the ``GraphEncoder``; ``channels`` is also the GRU's width.
    """

    def __init__(
        self,
        model: Any,
        join: Literal["mean", "gru", "graph", "first"] = "mean",
        channels: int = 64,
        steps: int = 2,
    ):
        super().__init__()
        self.model, self.join = model, join
        self.out_channels = width = model.config.hidden_size
        if join == "gru":  # its output starts at zero, so as not to spoil what was pretrained
            self.rnn = BiRNN(width, channels, nn.GRU)
            self.context = nn.Parameter(torch.zeros(2 * channels, width))
        if join == "graph":
            self.graph = GraphEncoder(width, channels, steps)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.model.train(mode and any(p.requires_grad for p in self.model.parameters()))
        return self

    def forward(self, pieces: Pieces) -> Encoded:
        read: Any = self._read
        if torch.is_grad_enabled() and len(pieces.x) > _MOST_KEPT:
            read = partial(checkpoint, read, use_reentrant=False)
        states = map_padded(read, pieces.x, pieces.lengths)
        rows = torch.arange(len(states), device=states.device)
        batch = pieces.documents.repeat_interleave(pieces.lengths)
        if self.join == "graph":
            assert pieces.graphs is not None and pieces.nodes is not None
            graphs, in_word = pieces.graphs, pieces.nodes >= 0
            nodes = torch.arange(len(graphs.words), device=states.device)
            x = F.normalize(
                WeightedSum.mean(rows[in_word], pieces.nodes[in_word], len(nodes))(states)
            )
            salience = graphs.salience[graphs.words]
            return self.graph(graphs._replace(x=x, salience=salience, words=nodes))
        if self.join == "gru":
            states = states.addmm(self.rnn(states, batch), self.context)
        if self.join == "first":
            firsts = states[pieces.lengths.cumsum(0) - pieces.lengths]
            vectors = max_pool(firsts, pieces.documents, pieces.size)
        else:
            vectors = WeightedSum.mean(rows, batch, pieces.size)(states)
        return Encoded(states, batch, states.new_ones(len(states)), vectors)

    def _read(self, x: Tensor, mask: Tensor) -> Tensor:
        for layer in self.model.modules() if self.model.training else ():
            if hasattr(layer, "is_causal"):  # how transformers marks an attention layer
                layer.training = x.shape[1] <= _LONGEST_DROPPED or not x.is_cpu
        with fast_products(x, self.training):
            return self.model(inputs_embeds=x, attention_mask=mask.long())[0].float()
