"""A fitted model as JSON data and arrays, and back."""

import json
import os
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graphhc.decoding import Decoder
from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy
from graphhc.storage import Arrays, flatten, unflatten
from graphhc.training.label_tree import LabelTree

if TYPE_CHECKING:
    from graphhc.estimators.base import HierarchicalClassifier

_MAY_CHANGE = (
    *("decoding", "threshold", "top_k", "beam", "ancestor_confidence", "votes"),
    *("minority", "device", "verbose"),
)
"""The parameters that no weight depends on, and that still matter to a fitted model."""


def pack(model: "HierarchicalClassifier") -> tuple[dict[str, Any], Arrays]:
    """Return a model's parameters, and all that it has learnt."""
    spare = ("hierarchy", *model._training_only)
    params, unsaved = _split_params(model.get_params(deep=False), spare)
    state, arrays = model._hooks()._state()
    meta = {
        "params": params,
        "unsaved": unsaved,
        "paths": model.paths_,
        "max_words": model.max_words_,
        "decoder": model.decoder_.to_dict(),
        "hierarchy": model.hierarchy_.to_dict(),
        "label_tree": model.label_tree_ and flatten(model.label_tree_.state(), arrays),
        "state": state,
    }
    return meta, {**arrays, "label_counts_": model.label_counts_}


def unpack(
    estimator: "type[HierarchicalClassifier]", meta: dict[str, Any], arrays: Arrays, params: dict
) -> "HierarchicalClassifier":
    """The inverse of ``pack``. ``params`` replace the saved ones."""
    for key, value in (params | _split_params(params, spare=params)[0]).items():
        if key not in _MAY_CHANGE and (saved := meta["params"].get(key, value)) != value:
            free = ", ".join(x for x in _MAY_CHANGE if x in meta["params"])
            raise InputError(
                f"the model was trained with {key}={saved!r}, and must be trained again to "
                f"change it; a saved model takes {free}"
            )
    hierarchy = Hierarchy.from_dict(meta["hierarchy"])
    model = estimator(**{"hierarchy": hierarchy, **meta["params"], **params})
    if params:
        model._check_parameters()
    model.hierarchy_, model.paths_, model.held_out_ = hierarchy, meta["paths"], None
    model.label_counts_, model.max_words_ = arrays.pop("label_counts_"), meta["max_words"]
    tree = unflatten(meta.get("label_tree"), arrays)
    model.label_tree_ = tree and LabelTree.restore(tree)
    model._hooks()._restore(meta["state"], arrays)
    model.decoder_ = Decoder(hierarchy, **meta["decoder"])
    return model


def max_words_of_run(path: Path) -> int | None:
    """The cut of a model that does not record its own, from the run that it is opened through."""
    run = path if (path / "model").is_dir() else path.resolve().parent
    if run != path and path.resolve().name != "model":
        return None
    file = run / "settings.json"
    try:
        settings = json.loads(file.read_bytes())
        return settings["versions"]["graphhc"] and settings["max_words"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        if not (run / "details.json").exists():  # no run, so the file is someone else's
            return None
        raise InputError(f"{file}: missing or damaged, and it holds the run's max_words") from None


def _split_params(
    params: dict[str, Any], spare: Collection[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the parameters that fit in JSON, and a description of each that does not.

    The latter must be passed to ``load``, and a warning says so, unless they are ``spare``.
    """
    plain, unsaved = {}, {}
    for name, value in params.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            if name not in spare:
                unsaved[name] = getattr(value, "__name__", " ".join(repr(value).split()))
                warnings.warn(
                    f"your own {name} cannot be saved with the model; "
                    f"pass it back with load(path, {name}=...)",
                    stacklevel=4,
                )
    return plain, unsaved


def _plain(value: Any) -> Any:
    """Return a parameter as JSON data, or raise TypeError."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(x) for x in (value if isinstance(value, list | tuple) else sorted(value))]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _plain(x) for key, x in value.items()}
    raise TypeError(type(value))
