"""Model names. Importing this module imports no model."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphhc.errors import InputError

if TYPE_CHECKING:
    from graphhc.estimators.base import HierarchicalClassifier


@dataclass(frozen=True)
class Model:
    """An estimator class, as ``module:Class``, with the parameters that its name stands for."""

    path: str
    description: str
    params: Mapping[str, Any] = field(default_factory=dict)

    def estimator_class(self) -> "type[HierarchicalClassifier]":
        """Import the class."""
        module, name = self.path.split(":")
        return getattr(import_module(module), name)


_LOCAL = "graphhc.estimators.classical.local:LocalClassifier"
_PAIRED = "graphhc.estimators.neural.paired:PairedClassifier"
_MPAD = {
    "channels": 64,
    "hidden": 64,
    "fine_tune": False,
    "batch_size": 128,
    "learning_rate": 5e-3,
    "patience": 20,
}
_SIGMOID = {"sibling_softmax": False}
_BSF = {"decoding": "top-down", **_SIGMOID}
_HMCN = {"encoder": "bag", "hidden": 384, "violation_penalty": 0.1, **_SIGMOID}


def _paired(description: str, **params: Any) -> Model:
    return Model(_PAIRED, description, params)


MODELS = {
    "graphhc": Model(
        "graphhc.estimators.graph.classifier:GraphHCClassifier",
        "Word graphs, a label graph and label attention (the default)",
    ),
    "graphhc-bert": _paired(
        "The label graph and label attention over a transformer",
        encoder="transformer",
        head="label-attention",
        channels=64,
        violation_penalty=1.0,
        linear_blend=True,
        dropout=0.3,
        learning_rate=3e-3,
    ),
    "bert-chunks": _paired(
        "A transformer over 512-token chunks, with their first tokens max-pooled",
        encoder="transformer-chunks",
        hidden=0,
        dropout=0.1,
    ),
    "mpad": _paired("Message passing over a word graph, as published", encoder="mpad", **_MPAD),
    "mpad-sentence-att": _paired(
        "MPAD on each sentence, joined by attention", encoder="mpad-sentence-att", **_MPAD
    ),
    "mpad-clique": _paired(
        "MPAD on each sentence, then on a complete graph of them", encoder="mpad-clique", **_MPAD
    ),
    "mpad-path": _paired(
        "MPAD on each sentence, then on a chain of them", encoder="mpad-path", **_MPAD
    ),
    "graph-cnn": _paired(
        "Graph convolution and pooling over a word graph, with recursive regularisation",
        encoder="graph-cnn",
        window=5,
        master=False,
        hidden=512,
        recursive_penalty=1e-4,
        **_SIGMOID,
    ),
    "cnn": _paired("Convolutions over word vectors, max-pooled", **_SIGMOID),
    "xml-cnn": _paired(
        "A CNN with dynamic max pooling and a bottleneck", encoder="xml-cnn", hidden=512, **_SIGMOID
    ),
    "woft-cnn": Model(
        "graphhc.estimators.neural.levels:WoFTClassifier", "A CNN for each level", _BSF
    ),
    "hft-cnn": Model(
        "graphhc.estimators.neural.levels:HFTClassifier",
        "A CNN for each level, fine-tuned from the level above",
        _BSF,
    ),
    "bilstm": _paired("A bidirectional LSTM, max-pooled", encoder="bilstm", hidden=256),
    "level-attention": _paired(
        "A bidirectional LSTM, with attention at each level that knows the parent",
        encoder="bilstm",
        head="level-attention",
        hidden=256,
        heads=4,
    ),
    "hmcn-f": _paired(
        "Local and global outputs from a layer for each level", head="hmcn-f", **_HMCN
    ),
    "hmcn-r": _paired("Local and global outputs from one recurrent cell", head="hmcn-r", **_HMCN),
    "flat": Model(_LOCAL, "One classifier over the most specific labels", {"strategy": "flat"}),
    "per-node": Model(
        _LOCAL, "A yes-or-no classifier for each label, top-down", {"strategy": "per-node"}
    ),
    "per-parent": Model(
        _LOCAL, "A classifier among each parent's children, top-down", {"strategy": "per-parent"}
    ),
    "per-level": Model(
        _LOCAL, "A classifier for each level of the hierarchy", {"strategy": "per-level"}
    ),
    "hmc-tree": Model(
        "graphhc.estimators.classical.trees:HMCTreeClassifier",
        "One decision tree for the whole hierarchy, with readable rules",
    ),
    "hmc-adaboost": Model(
        "graphhc.estimators.classical.adaboost:HMCAdaBoostClassifier",
        "Boosted one-word stumps over all labels",
    ),
    "ensemble": Model(
        "graphhc.estimators.classical.ensemble:EnsembleClassifier",
        "Forests, gradient boosting and linear models, weighted on validation data",
    ),
}


def create(name: str, /, **params: Any) -> "HierarchicalClassifier":
    """Make an unfitted model from its name and any of its estimator's parameters."""
    check_known(name, MODELS, "model")
    estimator = MODELS[name].estimator_class()
    for key in params:
        check_known(key, signature(estimator).parameters, f"{name} parameter")
    return estimator(**{**MODELS[name].params, **params})


def load(path: str | os.PathLike, **params: Any) -> "HierarchicalClassifier":
    """Open a saved model, or the model of a run folder.

    ``params`` gives back what ``save`` could not store, such as ``tokenizer=my_function``, or
    replaces a setting for prediction, such as ``threshold`` or ``device``.
    """
    from graphhc import storage
    from graphhc.estimators.saving import max_words_of_run, unpack

    folder = Path(path)
    if not storage.exists(folder) and (folder / "model").is_dir():
        folder /= "model"
    meta, arrays = storage.load(folder)
    if "max_words" not in meta:
        meta["max_words"] = max_words_of_run(Path(path))
    # The file only picks among our own classes: it cannot name something else to import.
    model = next((m for m in MODELS.values() if m.path == meta.get("class")), None)
    if model is None:
        raise InputError(f"{folder}: holds no model that this graphhc knows ({meta.get('class')})")
    estimator = model.estimator_class()
    for key in params:
        check_known(key, signature(estimator).parameters, "parameter")
    try:
        for key, saved in meta["unsaved"].items():
            if key not in params:
                raise InputError(
                    f"{folder}: was trained with your own {key} ({saved}), which is not saved; "
                    f"pass it with load(path, {key}=...)"
                )
        return unpack(estimator, meta, arrays, params)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        cause = "damaged, or saved by another version of graphhc"
        if params:
            cause = f"does not fit the given {', '.join(params)}, or is {cause}"
        raise InputError(f"{folder}: {cause} ({error!r:.200})") from error


def registered_path(estimator: type) -> str:
    """Return ``module:Class`` of the class, or of its nearest base class that ``load`` knows."""
    known = {model.path for model in MODELS.values()}
    paths = [f"{cls.__module__}:{cls.__name__}" for cls in estimator.__mro__]
    return next((path for path in paths if path in known), paths[0])


def check_known(name: Any, known: Iterable[str], what: str) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest."""
    names = list(known)
    if name not in names:
        nearest = get_close_matches(str(name), names, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
        raise InputError(f"unknown {what} {name!r}; {hint}")
