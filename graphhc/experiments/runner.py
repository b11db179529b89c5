"""One run: train a model on a data set, save it, score it, and fill the run folder."""

import hashlib
import logging
import platform
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from graphhc.data.records import Dataset, Record
from graphhc.data.streams import writing
from graphhc.errors import InputError
from graphhc.estimators.base import HierarchicalClassifier
from graphhc.estimators.registry import create
from graphhc.experiments import folders
from graphhc.experiments.config import Variant
from graphhc.experiments.scoring import Scoring

logger = logging.getLogger(__name__)

_PACKAGES = ("graphhc", "numpy", "scipy", "scikit-learn", "torch", "torch-geometric", "gensim")


@dataclass
class Run:
    """An unfitted model, its data, and the settings that a run folder records for them."""

    model: HierarchicalClassifier
    dataset: Dataset
    settings: dict[str, Any]

    @classmethod
    def prepare(
        cls, dataset: Dataset, variant: Variant, seed: int, max_words: int | None, verbose: bool
    ) -> "Run":
        """Make the model, and tell it what the data set knows: its hierarchy and word order."""
        given = {"random_state": seed, "verbose": verbose, **variant.params}
        model = create(variant.model, **given | {"hierarchy": dataset.hierarchy})
        params = model.get_params(deep=False)
        if not dataset.word_order and "word_order" in params.keys() - given.keys():
            model.set_params(word_order=False)
            params["word_order"] = False
        del params["hierarchy"]
        settings = {
            "model": variant.model,
            "params": params,
            "dataset": dataset.name,
            "task": dataset.task,
            "max_words": max_words,
            "sizes": sizes_of(dataset),
            "checksum": checksum(dataset, dataset.train, dataset.valid),
            "versions": {"python": platform.python_version()} | {x: version(x) for x in _PACKAGES},
        }
        return cls(model, dataset, settings)

    def run_in(
        self,
        out: Path | None,
        resume: bool = False,
        overwrite: bool = False,
        announce: Callable[[bool], Any] = bool,
    ) -> Path:
        """Carry out the run in ``out``, or in a new folder under ``runs/``; return the folder.

        Args:
            announce: Is told whether there is anything left to train, before training starts.
        """

        def suits(folder: Path) -> bool:
            unfinished = resume and not folders.is_finished(folder)
            return overwrite or (unfinished and not folders.conflict(folder, self.settings))

        name = f"{self.dataset.name}-{self.settings['model']}"
        folder = out or folders.default_folder(name, suits)
        folders.check_free(folder, resume or overwrite)
        resume = resume and folders.earlier_settings(folder) is not None
        if resume and (reason := folders.conflict(folder, self.settings)):
            raise InputError(f"{folder}: cannot resume: {reason}; use another --out")
        finished = resume and folders.is_finished(folder)
        announce(not finished)
        if finished:
            logger.info("The run in %s has already finished.", folder)
        else:
            self.execute(folder, resume)
        return folder

    def execute(self, folder: Path, resume: bool = False, keep_model: bool = True) -> None:
        """Train and score, replacing any results that the folder holds."""
        dataset = self.dataset
        with folders.in_progress(folder, self.settings, resume) as checkpoint:
            resumed = any(checkpoint.glob("*"))
            action = "Resuming" if resumed else "Training"
            name, size = self.settings["model"], len(dataset.train)
            logger.info("%s %s on %s texts (%s)", action, name, f"{size:,}", dataset.task)
            start = time.perf_counter()
            self.fit(checkpoint)
            # A resumed fit is only the last stretch, and would flatter the model in a table.
            seconds = None if resumed else time.perf_counter() - start
            with folders.replacing(folder) as place:
                self._write(place, seconds, keep_model)

    def fit(self, checkpoint: Path | None = None) -> None:
        """Train the model, and write nothing but the checkpoint."""
        valid = None if self.dataset.valid is None else _columns(self.dataset.valid)
        self.model.fit(*_columns(self.dataset.train), validation_data=valid, checkpoint=checkpoint)
        self.model.max_words_ = self.settings["max_words"]  # the data set came cut

    def _write(self, folder: Path, seconds: float | None, keep_model: bool) -> None:
        """Save the fitted model and its settings, then score it and write the results."""
        model = self.model
        if keep_model:
            model.save(folder / folders.MODEL)
        held_out = 0 if model.held_out_ is None else len(model.held_out_[0])
        self.settings["sizes"] |= {"held_out": held_out, "labels": len(model.hierarchy_)}
        folders.write_json(folder / folders.SETTINGS, self.settings)
        if hasattr(model, "rules"):
            with writing(folder / folders.RULES) as file:
                file.write(model.rules() + "\n")
        split, scoring = self._score()
        folders.write_json(folder / folders.DETAILS, scoring.details(), indent=None)
        scoring.write(folder, {"split": split, "fit_seconds": seconds, **scoring.metrics()})

    def _score(self) -> tuple[str, Scoring]:
        """Score the test split, or else the best stand-in that there is."""
        dataset, model = self.dataset, self.model
        if dataset.test is None and model.held_out_ is not None:
            rows, raw = model.held_out_  # from before the model was refitted on these rows
            scoring = Scoring(model, len(rows))
            scoring.add([dataset.train[row] for row in rows], raw)
            return "valid", scoring
        splits = {"test": dataset.test, "valid": dataset.valid or None, "train": dataset.train}
        split, records = next((name, x) for name, x in splits.items() if x is not None)
        if split == "train":
            logger.warning("no text was held out, so the scores are those of the training data")
        scoring = Scoring(model, self.settings["sizes"][split])
        scoring.predict(records, verbose=model.verbose)
        return split, scoring


def sizes_of(dataset: Dataset) -> dict[str, int]:
    """The number of documents in each split, by its name."""
    return dict(zip(("train", "valid", "test"), dataset.sizes, strict=True))


def checksum(dataset: Dataset, *splits: Iterable[Record] | None) -> str:
    """Fingerprint a data set's hierarchy and some of its splits, wherever their files lie."""
    digest = hashlib.sha256(repr(dataset.hierarchy and dataset.hierarchy.to_dict()).encode())
    for split in splits:
        digest.update(b"\n")
        for record in split or ():
            digest.update(repr((record.text, record.labels)).encode())
    return digest.hexdigest()[:16]


def _columns(records: list[Record]) -> tuple[list[Any], list[Any]]:
    return [record.text for record in records], [record.labels for record in records]
