"""The label side of graphhc: label vectors, and their logits for a document."""

import math

import torch
from torch import Tensor, nn

from graphhc.nn.graph_encoder import Encoded
from graphhc.nn.label_attention import LabelAttention
from graphhc.nn.label_gcn import LabelGCN

_SCALE = 8.0  # where the factor from cosines to logits starts
_ATTENTION_PACE = 10.0  # Adam's steps are small beside the gain that attention needs


class LabelHead(nn.Module):
    """A label's logit is its match with the document vector, plus what it attended to.

    Matching costs one dot product, and attending one for each word. So all candidates are
    matched, and each document's ``shortlist`` of the best then attend.

    Args:
        labels, width: The shape of ``table``. It starts at zero, as does ``bias``; the labels'
            names and their prior log-odds are better starts.
        gcn_layers: As in ``LabelGCN``; 0 for none.
        heads: As in ``LabelAttention``; 0 for none.
        dropout: Applied to the document vector.
        shortlist: How many of a document's labels attend.
    """

    def __init__(
        self,
        labels: int,
        width: int,
        gcn_layers: int = 1,
        heads: int = 1,
        dropout: float = 0.3,
        shortlist: int = 12,
    ):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(
            torch.zeros(labels, width), freeze=False, sparse=True
        )
        self.bias = nn.Embedding.from_pretrained(torch.zeros(labels, 1), freeze=False, sparse=True)
        self.gcn = LabelGCN(width, gcn_layers)
        self.attention = LabelAttention(width, heads, gain=0.0) if heads else None
        self.log_scale = nn.Parameter(torch.tensor(math.log(_SCALE)))
        self.dropout = nn.Dropout(dropout)
        self.shortlist = shortlist

    def queries(self, labels: Tensor, edge_index: Tensor) -> Tensor:
        """Return the vectors of ``labels [C]``; the edges are between positions in ``labels``."""
        return self.gcn(self.table(labels), edge_index)

    def forward(self, documents: Encoded, labels: Tensor, queries: Tensor) -> Tensor:
        """Return ``[B, C]`` logits for labels that all the documents share."""
        logits = self.bias(labels).T.addmm(self.keys(documents), queries.T)
        if self.attention is None:
            return logits
        best = logits.detach().topk(min(self.shortlist, len(labels)), sorted=False).indices
        return logits.scatter_add(1, best, self.attend(documents, queries, best))

    def keys(self, documents: Encoded) -> Tensor:
        """Return ``[B, D]``, whose dot product with a label's vector is their match."""
        return self.dropout(documents.vectors) * self.log_scale.exp()

    def attend(self, documents: Encoded, queries: Tensor, best: Tensor) -> Tensor:
        """Return what attention adds to the logits of ``best [B, K]``, rows of ``queries``."""
        assert self.attention is not None
        own = queries.index_select(0, best.flatten()).view(*best.shape, -1)
        return _ATTENTION_PACE * self.attention(
            own, documents.states, documents.batch, documents.weights
        )
