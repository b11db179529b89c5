"""The part of fitting, scoring and saving that every neural estimator shares."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from sklearn.utils import check_random_state
from torch import Tensor, nn

from graphhc import storage
from graphhc.decoding import Decoder
from graphhc.errors import InputError
from graphhc.estimators.base import Examples, HierarchicalClassifier
from graphhc.metrics.counts import micro_f1
from graphhc.text.lexicon import Lexicon
from graphhc.text.tokenizer import Text, Tokenizer
from graphhc.text.vocabulary import Tokens
from graphhc.training.batches import batches
from graphhc.training.checkpoints import Checkpoint, to_arrays, to_tensors
from graphhc.training.devices import upload
from graphhc.training.loop import History, Schedule, Trainer
from graphhc.training.threads import in_threads

_FEWEST_TO_STOP_ON = 20  # validation documents
_DOCUMENTS_AT_ONCE, _WORDS_AT_ONCE = 1024, 24_000  # at prediction: about what a CPU's cache holds
_CHARACTERS_AT_ONCE = 5 * _WORDS_AT_ONCE
_SCORES_AT_ONCE = 2**22


class NeuralClassifier(HierarchicalClassifier):
    """Numbers the words, trains a torch network by the one loop, and scores in batches.

    Parameters that each subclass lists in its own signature:
        vectors: ``"pretrained"``, ``"word2vec"`` or a word2vec or GloVe file.
        tokenizer: A function from a string to its tokens.
        epochs, batch_size: ``None`` chooses by the number of documents.
        learning_rate: AdamW's highest.
        patience: Stop after so many epochs without a better validation micro-F1.
        device: ``"auto"`` takes a GPU if there is one.

    Attributes:
        history_: Each epoch's ``loss`` and ``valid_micro_f1``.
        network_: The torch module. Its ``words`` is the table of word vectors.
    """

    vectors: str | Path
    tokenizer: Tokenizer | None
    epochs: int | None
    batch_size: int | None
    learning_rate: float
    patience: int
    device: str

    _lexicon: ClassVar[type[Lexicon]] = Lexicon
    _training_only = ("random_state", "vectors")
    _ranges: ClassVar[dict[str, tuple[float, float]]] = {
        **dict.fromkeys(["epochs", "batch_size", "patience"], (1, inf)),
        "learning_rate": (0, 1),
    }

    def _fit(self, train: Examples, valid: Examples, checkpoint: Path | None) -> None:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        also = [*self.hierarchy_.texts, *valid.texts]
        fit_lexicon = self._lexicon.fit
        self.lexicon_, corpus = fit_lexicon(train.texts, self.tokenizer, self.vectors, seed, also)
        data = corpus, train.targets, self.lexicon_.encode(valid.texts), valid.targets
        with _own_generators(seed):
            self._prepare(corpus, train.targets)
            self.network_ = self._build(self._word_table()).to(self._device())
            self._initialise(train.targets)
            self.history_ = self._train(*data, seed, checkpoint)
        table = self._words().weight.data
        table.copy_(table.half())  # as it will be saved, so that a loaded model scores the same
        self._finish(*data)

    def _train(
        self,
        corpus: Tokens,
        targets: csr_array,
        held_out: Tokens,
        held_out_targets: csr_array,
        seed: int,
        checkpoint: Path | None,
    ) -> History:
        decoder = Decoder.for_targets(self.hierarchy_, targets)

        def assemble(rows: np.ndarray) -> tuple:
            batch = corpus.take(rows), targets[rows]
            return *batch, self._assemble(*batch)

        def loss(batch: tuple) -> Tensor:
            return self._loss(*batch)

        def validate() -> float | None:
            if len(held_out) < _FEWEST_TO_STOP_ON or not held_out_targets.nnz:
                return None
            scores, true = self._network_scores(held_out), held_out_targets
            return micro_f1(true, decoder.tune(scores, true).decode(scores).indicator)

        trainer = Trainer(self.network_, loss, validate, self._schedule(corpus, seed), assemble)
        kept = Checkpoint(checkpoint, self._fingerprint(corpus, targets)) if checkpoint else None
        return trainer.run(corpus.lengths, kept, self.verbose, self._draw(targets))

    def _check_parameters(self) -> None:
        kinds = type(self).__init__.__annotations__
        for name, value in self.get_params(deep=False).items():
            if kinds.get(name) is bool and value not in (True, False):
                raise InputError(f"{name} must be true or false, not {value!r}")
        for name, (low, high) in self._ranges.items():
            value, kind = getattr(self, name), kinds.get(name)
            if kind in (int, int | None) and not isinstance(value, kind | np.integer):
                raise InputError(f"{name} must be a whole number, not {value!r}")
            if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
                allowed = f"at least {low}" if high == inf else f"from {low} to {high}"
                raise InputError(f"{name} must be {allowed}, not {value!r}")

    def _schedule(self, corpus: Tokens, seed: int) -> Schedule:
        """Small data gets small batches and more epochs, to reach enough steps."""
        size = self.batch_size or int(np.clip(len(corpus) // 80, 8, 128))
        steps = -(-len(corpus) // size)
        epochs = self.epochs or int(np.clip(-(-560 // steps), 5, 30))
        rates = self._table_rates()
        return Schedule(epochs, size, self.learning_rate, rates, self.patience, seed=seed)

    def _word_table(self) -> nn.Embedding:
        vectors = self.lexicon_.embed(self.lexicon_.vocabulary.words)[0]
        return nn.Embedding.from_pretrained(torch.as_tensor(vectors), freeze=False, sparse=True)

    def _look_up(self, ids: np.ndarray, tokens: Tokens) -> tuple[Tensor, Tensor, Tensor]:
        """Return the vectors and saliences of the distinct words, and each id's row among them.

        A negative id gets zeros. An unknown word gets the vector that it would have started with.
        """
        words, rows = np.unique(ids, return_inverse=True)
        start, end = words.searchsorted([0, len(self.lexicon_.vocabulary)])
        known = self._words()(self._tensor(words[start:end]))
        new, salience = self.lexicon_.embed(self.lexicon_.vocabulary.spell(words[end:], tokens))
        vectors = torch.cat([known.new_zeros(start, known.shape[1]), known, self._tensor(new)])
        parts = [np.zeros(start, np.float32), self.lexicon_.salience[words[start:end]], salience]
        return vectors, self._tensor(np.concatenate(parts)), self._tensor(rows)

    def _scores(self, texts: list[Text]) -> csr_array:
        """Texts of like length share a batch, and batches are scored while the next are read."""
        sizes = np.fromiter(map(len, texts), int, len(texts))
        order = sizes.argsort(kind="stable")
        groups = list(batches(order, sizes, _DOCUMENTS_AT_ONCE, _CHARACTERS_AT_ONCE))
        tokens = (self.lexicon_.encode([texts[row] for row in rows.tolist()]) for rows in groups)
        score = torch.inference_mode()(self._network_scores)
        parts = in_threads(score, tokens, min(len(groups), self._workers()))
        return parts[0] if len(texts) == 1 else vstack(parts, format="csr")[order.argsort()]

    def _network_scores(self, tokens: Tokens) -> csr_array:
        parts = [self._batch_scores(batch) for batch in self._batches(tokens)]
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def _transform(self, texts: list[Text]) -> np.ndarray:
        with torch.inference_mode():
            parts = self._batches(self.lexicon_.encode(texts))
            return torch.cat([self._document_vectors(batch) for batch in parts]).cpu().numpy()

    def _batches(self, tokens: Tokens) -> Iterator[Tokens]:
        order = np.arange(len(tokens))
        documents = np.clip(_SCORES_AT_ONCE // self._scores_a_document(), 1, _DOCUMENTS_AT_ONCE)
        for rows in batches(order, tokens.lengths, documents, _WORDS_AT_ONCE):
            yield tokens if len(rows) == len(tokens) else tokens.take(rows)

    def _state(self) -> tuple[dict[str, Any], storage.Arrays]:
        weights = {**self.network_.state_dict(), "words.weight": self._words().weight.data.half()}
        state = {
            "lexicon": self.lexicon_.state(),
            "weights": to_arrays(weights),
            "history": self.history_,
            **self._parts(),
        }
        arrays: storage.Arrays = {}
        return storage.flatten(state, arrays), arrays

    def _restore(self, meta: dict[str, Any], arrays: storage.Arrays) -> None:
        state = storage.unflatten(meta, arrays)
        self.lexicon_ = self._lexicon.restore(state["lexicon"], self.tokenizer)
        self.history_ = state["history"]
        self._restore_parts(state)
        weights = to_tensors(state["weights"])
        weights["words.weight"] = weights["words.weight"].float()
        with _own_generators(0):
            table = nn.Embedding.from_pretrained(weights["words.weight"], freeze=False, sparse=True)
            self.network_ = self._build(table)
        self.network_.load_state_dict(weights, assign=True)
        self.network_.to(self._device(saved=True)).eval()

    def _device(self, saved: bool = False) -> torch.device:
        """A model that was trained on a GPU opens on the CPU of a machine that has none."""
        has_gpu = torch.cuda.is_available()
        try:
            device = torch.device(
                ("cpu", "cuda")[has_gpu] if self.device == "auto" else self.device
            )
        except RuntimeError:
            raise InputError(f"device must be auto, cpu or cuda, not {self.device!r}") from None
        if device.type == "cuda" and not has_gpu:
            if not saved:
                raise InputError(f"device is {self.device!r}, but torch finds no GPU")
            return torch.device("cpu")
        return device

    def _words(self) -> nn.Embedding:
        return cast(nn.Embedding, self.network_.words)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return upload(array, self._words().weight.device)

    def _fingerprint(self, corpus: Tokens, targets: csr_array) -> str:
        plain = str | int | float | None
        settings = {k: v for k, v in self.get_params(deep=False).items() if isinstance(v, plain)}
        del settings["verbose"], settings["device"]
        digest = hashlib.sha256(json.dumps([settings, self.lexicon_.vocabulary.words]).encode())
        for array in (corpus.ids, corpus.offsets, targets.indices, targets.indptr):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def _prepare(self, corpus: Tokens, targets: csr_array) -> None:
        """Learn what ``_build`` needs from the training data. ``_parts`` saves it."""

    @abstractmethod
    def _build(self, words: nn.Embedding) -> nn.Module:
        """Make the network, with ``words`` as its attribute of that name."""

    def _draw(self, targets: csr_array) -> Any:
        """Return the ``draw`` of ``Trainer.run``. The default is none."""

    def _initialise(self, targets: csr_array) -> None:
        """Give a new network better starting weights. A loaded one does not come here."""

    @abstractmethod
    def _table_rates(self) -> dict[str, float]:
        """Return the learning rate of each sparse table, by its name in the network."""

    @abstractmethod
    def _assemble(self, tokens: Tokens, targets: csr_array) -> Any:
        """Do the work for ``_loss`` that needs no network, while a GPU is at the last batch."""

    @abstractmethod
    def _loss(self, tokens: Tokens, targets: csr_array, assembled: Any = None) -> Tensor:
        """Return a batch's mean loss."""

    def _finish(
        self, corpus: Tokens, targets: csr_array, held_out: Tokens, held_out_targets: csr_array
    ) -> None:
        """Fit whatever comes after the network."""

    @abstractmethod
    def _batch_scores(self, tokens: Tokens) -> csr_array:
        """Return ``[B, L]`` probabilities."""

    @abstractmethod
    def _document_vectors(self, tokens: Tokens) -> Tensor:
        """Return ``[B, D]``."""

    def _scores_a_document(self) -> int:
        """Return how many labels a document is scored against at once, which bounds a batch."""
        return len(self.hierarchy_)

    def _workers(self) -> int:
        """Return how many batches may be scored at the same time."""
        return 1

    def _parts(self) -> dict[str, Any]:
        """Return what was learnt outside the network: JSON data, arrays and CSR matrices."""
        return {}

    def _restore_parts(self, state: dict[str, Any]) -> None:
        """Take back what ``_parts`` returned."""


@contextmanager
def _own_generators(seed: int) -> Iterator[None]:
    """Seed torch for a while, and then give the caller's generators back as they were."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield
