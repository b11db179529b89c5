"""The default model's estimator."""

from dataclasses import KW_ONLY, dataclass
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor, nn

from graphhc.errors import InputError
from graphhc.estimators.base import Examples
from graphhc.estimators.graph.balanced import BalancedClassifier
from graphhc.estimators.graph.beam import Beam
from graphhc.estimators.graph.blend import Blend, tree_guide
from graphhc.estimators.graph.families import Families
from graphhc.estimators.graph.linear import LinearExpert
from graphhc.estimators.graph.network import GraphNetwork
from graphhc.estimators.graph.tilt import Tilt
from graphhc.hierarchy import Hierarchy
from graphhc.nn import LabelAttention
from graphhc.nn.graph_encoder import Encoded, GraphEncoder, GraphInput
from graphhc.nn.label_head import LabelHead
from graphhc.text.graphs import Graphs, WordGraphs
from graphhc.text.terms import Terms
from graphhc.text.tokenizer import Text, Tokenizer
from graphhc.text.vocabulary import Tokens
from graphhc.training.candidates import candidates

_WORD_RATE, _LABEL_RATE = 0.01, 0.03
_WORKERS = 4  # more would only wait for Python's lock


@dataclass(eq=False, repr=False)
class GraphHCClassifier(BalancedClassifier):
    """Word graphs encoded by MPAD, read by labels that a GCN has placed in their hierarchy.

    ``BalancedClassifier`` and the classes above it describe the parameters not named here.

    Args:
        window, directed, master, word_order: Shape the word graph, as in ``WordGraphs``.
        steps: Message-passing steps; 0 leaves a bag of words.
        channels: The width of message passing.
        readout: How the steps' vectors are joined.
        gcn_layers: Layers of the label GCN; 0 for none.
        label_names: Start each label from the words of its name or description.
        heads: Heads of label attention; 0 for none.
        violation_penalty: The weight of ``HierarchyViolationLoss``.
        recursive_penalty: The weight of ``RecursiveRegularization``.
        sibling_softmax: Let siblings compete where documents take just one of them.
        linear_blend: Blend in a sparse linear model of words, word pairs and letter runs.
        dropout: Applied to the document vector.
        max_candidates: The most false labels that a batch is trained on.
        max_siblings: A larger family of labels is clustered into a hidden tree; ``None`` for never.
        beam: How many labels a document keeps at each level in prediction, unless more look true.
    """

    hierarchy: Hierarchy | None = None
    _: KW_ONLY
    vectors: str | Path = "pretrained"
    tokenizer: Tokenizer | None = None
    window: int = 2
    directed: bool = True
    master: bool = True
    word_order: bool = True
    steps: int = 2
    channels: int = 32
    readout: Literal["gru", "concat"] = "gru"
    gcn_layers: int = 1
    label_names: bool = True
    heads: int = 1
    violation_penalty: float = 2.0
    recursive_penalty: float = 0.0
    sibling_softmax: bool = True
    linear_blend: bool = True
    dropout: float = 0.4
    imbalance: str = "none"
    imbalance_power: float | None = None
    minority: Any = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 3e-3
    patience: int = 5
    max_candidates: int = 4096
    max_siblings: int | None = 2048
    beam: int = 16
    decoding: str = "auto"
    threshold: float | None = None
    top_k: int | None = None
    validation_fraction: float = 0.1
    device: str = "auto"
    random_state: int | None = 0
    verbose: bool = False

    _ranges: ClassVar = {
        **BalancedClassifier._ranges,
        **dict.fromkeys(["channels", "max_candidates", "beam"], (1, inf)),
        **dict.fromkeys(["steps", "gcn_layers", "heads"], (0, inf)),
        **dict.fromkeys(["violation_penalty", "recursive_penalty"], (0, inf)),
        "window": (2, inf),
        "dropout": (0, 0.95),
    }

    def word_graph(self, text: Text) -> list[tuple[str, str, float]]:
        """Return the edges between a text's words, as source, target and weight."""
        (text,) = self._read([text])
        return self.graphs_.edges(text)

    # Training

    def _prepare(self, corpus: Tokens, targets: csr_array) -> None:
        self.graphs_ = self._word_graphs(corpus)
        self.families_ = Families(self.hierarchy_).fit(targets, self.sibling_softmax)
        self.linear_: LinearExpert | None = None
        self.blend_ = Blend.usual(False, self.sibling_softmax)
        self.tilt_ = Tilt.of(self.balance_.gains)

    def _word_graphs(self, corpus: Tokens | csr_array | None) -> WordGraphs:
        graphs = WordGraphs(self.window, self.directed, self.master, self.word_order)
        return graphs.use(self.lexicon_, corpus)

    def _build(self, words: nn.Embedding) -> GraphNetwork:
        width, labels = words.embedding_dim, len(self.hierarchy_)
        try:
            encoder = GraphEncoder(width, self.channels, self.steps, self.readout)
            head = LabelHead(labels, width, self.gcn_layers, self.heads, self.dropout)
        except ValueError as error:
            raise InputError(str(error)) from None
        return GraphNetwork(words, encoder, head, self.families_, self.hierarchy_.edges)

    @torch.no_grad()
    def _initialise(self, targets: csr_array) -> None:
        head = self.network_.eval().head
        head.bias.weight[:, 0] = self._prior_odds(targets)
        if self.label_names:
            head.table.weight[:] = self._tensor(self._transform(list(self.hierarchy_.texts)))

    def _prior_odds(self, targets: csr_array) -> Tensor:
        """Return each label's log-odds among the training documents."""
        prior = (targets.sum(axis=0) + 0.5) / (targets.shape[0] + 1)
        return self._tensor(np.log(prior / (1 - prior)))

    def _table_rates(self) -> dict[str, float]:
        return {"words": _WORD_RATE, "head.table": _LABEL_RATE, "head.bias": _LABEL_RATE}

    def _assemble(self, tokens: Tokens, targets: csr_array) -> tuple:
        found = candidates(self.hierarchy_, targets, self.gcn_layers, self.max_candidates)
        return found, self._graphs_ahead(tokens)

    def _graphs_ahead(self, tokens: Tokens) -> Graphs | None:
        return self.graphs_.build(tokens)

    def _loss(self, tokens: Tokens, targets: csr_array, assembled: Any = None) -> Tensor:
        found, graphs = assembled or self._assemble(tokens, targets)
        penalties = self.violation_penalty, self.recursive_penalty
        documents, extra = self.network_.remedy.documents(self._encode(tokens, graphs), targets)
        return self.network_.loss(documents, found, *penalties) + extra

    def _finish(
        self, corpus: Tokens, targets: csr_array, held_out: Tokens, held_out_targets: csr_array
    ) -> None:
        if self.linear_blend:
            self.linear_ = self._fit_linear(corpus, targets)
        self.blend_ = Blend.usual(self.linear_blend, self.sibling_softmax)
        if len(held_out):
            with torch.inference_mode():
                beams, values = zip(*map(self._search, self._batches(held_out)), strict=True)
            evidence = self.tilt_.evidence(Beam.join(beams), np.concatenate(values), self.families_)
            self.blend_ = self.tilt_.fit(self.blend_, evidence, held_out_targets, targets)

    def _refit(self, everything: Examples) -> None:
        if self.linear_blend:
            corpus = self.lexicon_.encode(everything.texts)
            self.linear_ = self._fit_linear(corpus, everything.targets)

    def _fit_linear(self, corpus: Tokens, targets: csr_array) -> LinearExpert:
        terms = Terms.fit(self.lexicon_.vocabulary, corpus, self.word_order, targets.shape[1])
        features = terms.features(corpus)
        if self.label_names:  # each name is one more example of its label
            names = terms.features(self.lexicon_.encode(self.hierarchy_.texts))
            features = vstack([features, names], format="csr")
            targets = vstack([targets, self.hierarchy_.ancestors], format="csr")
        return LinearExpert.fit(terms, features, targets, self.families_)

    # Prediction

    def _graph_input(self, tokens: Tokens, graphs: Graphs | None = None) -> GraphInput:
        words, *structure = graphs or self.graphs_.build(tokens)
        parts = *self._look_up(words, tokens), *map(self._tensor, structure), len(tokens)
        return GraphInput._make(parts)

    def _encode(self, tokens: Tokens, graphs: Graphs | None = None) -> Encoded:
        return self.network_.encoder(self._graph_input(tokens, graphs))

    def _document_vectors(self, tokens: Tokens) -> Tensor:
        return self._encode(tokens).vectors

    def _search(self, tokens: Tokens) -> tuple[Beam, np.ndarray]:
        """Return the beam, and the linear model's values for it."""
        linear = self.linear_.read(tokens) if self.linear_ else None
        guide = tree_guide(linear) if self.label_tree_ else None
        beam = self.network_.beam(self._encode(tokens), self.beam, guide)
        return beam, linear(beam.rows, beam.labels) if linear else np.zeros(len(beam.rows))

    def _batch_scores(self, tokens: Tokens) -> csr_array:
        beam, linear = self._search(tokens)
        evidence = self.tilt_.evidence(beam, linear, self.families_)
        return beam.matrix(self.blend_.scores(evidence), len(self.hierarchy_))

    def _scores_a_document(self) -> int:
        return self.families_.largest

    def _workers(self) -> int:
        """A subclass's network may hold a user's module, which need not be thread-safe."""
        return _WORKERS if type(self.network_) is GraphNetwork else 1

    @torch.inference_mode()
    def _explain(self, text: Text, columns: np.ndarray) -> list[list[tuple[str, float]]]:
        tokens = self.lexicon_.encode([text])
        words = self.lexicon_.vocabulary.spell(tokens.bags.words, tokens)
        states, batch, weights, _ = self._encode(tokens)
        queries = self.network_.queries()[self._tensor(columns)].unsqueeze(0)
        attention = self.network_.head.attention or LabelAttention(states.shape[1]).to(states)
        shares = attention.attention(queries, states, batch, weights)[: len(words)]
        return [list(zip(words, column, strict=True)) for column in shares.T.tolist()]

    # Saving

    def _parts(self) -> dict[str, Any]:
        return {
            "partners": self.graphs_.partners_,
            "families": self.families_.state(),
            "linear": self.linear_ and self.linear_.state(),
            "blend": vars(self.blend_),
            "tilt": vars(self.tilt_),
        }

    def _restore_parts(self, state: dict[str, Any]) -> None:
        self.graphs_ = self._word_graphs(state["partners"])
        self.families_ = Families(self.hierarchy_).restore(state["families"])
        linear = state["linear"]
        self.linear_ = linear and LinearExpert.restore(linear, self.lexicon_.vocabulary)
        self.blend_, self.tilt_ = Blend(**state["blend"]), Tilt(**state["tilt"])
