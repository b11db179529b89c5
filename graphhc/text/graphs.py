"""Documents as word co-occurrence graphs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from graphhc import ragged
from graphhc.errors import InputError
from graphhc.text.checks import as_texts
from graphhc.text.edges import association_edges, associations, window_edges
from graphhc.text.lexicon import Lexicon
from graphhc.text.tokenizer import Text, Tokenizer
from graphhc.text.vocabulary import Tokens

if TYPE_CHECKING:
    from torch_geometric.data import Batch

MASTER = -1
"""The word number of a master node."""


class Graphs(NamedTuple):
    """Many graphs in flat arrays. A graph's nodes stand together, with its master last."""

    words: np.ndarray  # [N] word numbers
    counts: np.ndarray  # [N] how often the word stands in the document; 0 for a master
    first: np.ndarray  # [N] where it first stands
    batch: np.ndarray  # [N] the document
    edge_index: np.ndarray  # [2, E] sources and targets, sorted by target
    edge_weight: np.ndarray  # [E] those into a node sum to one


@dataclass(eq=False)
class WordGraphs:
    """Turns texts into graphs with a node for each distinct token.

    Args:
        window: Tokens ``i < j < i + window`` add ``1 / (j - i)`` to the edge from ``i`` to ``j``.
        directed: ``False`` adds each edge's reverse.
        master: Add a node that is linked both ways to every word.
        word_order: ``False`` is for bags of words, such as RCV1's sorted stems. Words are then
            linked by their positive PMI in the corpus that ``fit`` saw.
        vectors: ``"pretrained"``, ``"word2vec"`` (trained on the corpus), or a word2vec or GloVe
            file.
        tokenizer: A function from a string to its tokens. A text may also be a list of tokens.
        random_state: The seed of word2vec.

    Attributes:
        width_: The number of features of a node.
    """

    window: int = 2
    directed: bool = True
    master: bool = True
    word_order: bool = True
    vectors: str | os.PathLike = "pretrained"
    tokenizer: Tokenizer | None = None
    random_state: int = 0

    def fit(self, texts: Iterable[Text], y: Any = None) -> Self:
        """Learn the vocabulary and the word vectors."""
        return self.use(
            *Lexicon.fit(as_texts(texts), self.tokenizer, self.vectors, self.random_state)
        )

    def transform(self, texts: Iterable[Text]) -> "Batch":
        """Return a torch_geometric ``Batch``; ``batch[i]`` is the ``Data`` of text ``i``.

        It has ``x``, ``edge_index``, ``edge_weight``, and for each node ``master`` (a mask) and
        ``counts``.
        """
        import torch
        from torch_geometric.data import Batch, Data

        tokens = self._tokens(texts)
        if not len(tokens):
            raise InputError("a Batch needs at least one text")
        graphs = self.build(tokens)
        is_word = graphs.words != MASTER
        words, rows = np.unique(graphs.words[is_word], return_inverse=True)
        x = np.zeros((len(is_word), self.width_), np.float32)
        x[is_word] = self.lexicon_.embed(self.lexicon_.vocabulary.spell(words, tokens))[0][rows]
        nodes = graphs.batch.searchsorted(np.arange(len(tokens) + 1))
        edges = graphs.edge_index[1].searchsorted(nodes)

        def graph(i: int) -> Data:
            own_nodes, own_edges = slice(*nodes[i : i + 2]), slice(*edges[i : i + 2])
            return Data(
                x=torch.as_tensor(x[own_nodes]),
                edge_index=torch.as_tensor(graphs.edge_index[:, own_edges] - nodes[i]),
                edge_weight=torch.as_tensor(graphs.edge_weight[own_edges]),
                master=torch.as_tensor(~is_word[own_nodes]),
                counts=torch.as_tensor(graphs.counts[own_nodes]),
            )

        return Batch.from_data_list([graph(i) for i in range(len(tokens))])

    def fit_transform(self, texts: Iterable[Text], y: Any = None) -> "Batch":
        texts = as_texts(texts)
        return self.fit(texts).transform(texts)

    def use(self, lexicon: Lexicon, corpus: Tokens | csr_array | None) -> Self:
        """Fit with a ready lexicon, and its corpus or the ``partners_`` once found in it."""
        if self.window < 2:
            raise InputError(f"window must be at least 2, not {self.window}")
        self.lexicon_, self.width_ = lexicon, len(lexicon.centre)
        if isinstance(corpus, Tokens):
            corpus = None if self.word_order else associations(corpus, len(lexicon.vocabulary))
        self.partners_ = corpus
        return self

    def build(self, tokens: Tokens) -> Graphs:
        """Build the graphs of all the documents at once."""
        bags = tokens.bags
        if self.partners_ is None:
            sources, targets, weights = window_edges(tokens, self.window)
        else:
            sources, targets, weights = association_edges(tokens, self.partners_)
        if not self.directed:
            sources, targets, weights = _both_ways(sources, targets, weights)

        sizes = np.bincount(bags.documents, minlength=len(tokens)) + self.master
        offsets = ragged.offsets_of(sizes)
        nodes, size = np.arange(len(bags.words)) + self.master * bags.documents, offsets[-1]
        edges: tuple[np.ndarray, ...] = nodes[sources], nodes[targets], weights
        if self.master:
            spokes = _both_ways(nodes, offsets[bags.documents + 1] - 1, np.ones(len(nodes)))
            edges = tuple(map(np.concatenate, zip(edges, spokes, strict=True)))
        incoming = csr_array((edges[2], (edges[1], edges[0])), shape=(size, size))  # sums repeats
        targets = ragged.row_numbers(incoming.indptr)
        weights = incoming.data / np.bincount(targets, incoming.data)[targets]

        columns = np.zeros((3, size), np.int64)
        columns[0] = MASTER
        columns[:, nodes] = bags.words, bags.counts, bags.first * self.word_order
        edge_index = np.array([incoming.indices, targets])
        batch = ragged.row_numbers(offsets)
        return Graphs._make((*columns, batch, edge_index, weights.astype(np.float32)))

    def edges(self, text: Text) -> list[tuple[str, str, float]]:
        """Return a text's edges between words, as source, target and weight."""
        tokens = self._tokens([text])
        graph = self.build(tokens)
        words = self.lexicon_.vocabulary.spell(tokens.bags.words, tokens)
        found = zip(*graph.edge_index.tolist(), graph.edge_weight.tolist(), strict=True)
        return [(words[a], words[b], weight) for a, b, weight in found if max(a, b) < len(words)]

    def _tokens(self, texts: Iterable[Text]) -> Tokens:
        if not hasattr(self, "lexicon_"):
            raise InputError("these WordGraphs are not fitted yet; call fit first")
        return self.lexicon_.encode(as_texts(texts))


def _both_ways(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    return np.concatenate([a, b]), np.concatenate([b, a]), np.concatenate([weights, weights])
