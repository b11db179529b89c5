"""The commands that train models, and the two that list what they accept."""

import logging
import sys
import textwrap
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument

from graphhc import data
from graphhc.cli import options as o
from graphhc.cli import torchrun
from graphhc.data.options import ReadOptions
from graphhc.errors import InputError
from graphhc.estimators.registry import MODELS, check_known

if TYPE_CHECKING:
    from graphhc.experiments.config import Config

logger = logging.getLogger(__name__)


def run(
    dataset: o.DatasetName = None,
    model: o.Model = None,
    config: o.ConfigFile = None,
    data_dir: o.DataDir = None,
    seed: o.Seed = None,
    out: Annotated[Path | None, o.option("DIR", "The run folder; else a new one in runs/.")] = None,
    assignments: o.Assignments = None,
    max_words: o.MaxWords = None,
    resume: o.Resume = False,
    overwrite: o.Overwrite = False,
    quiet: o.Quiet = False,
) -> None:
    """Train, score and save a model on a named data set. The default, icd10, needs no network."""
    from graphhc.experiments.config import DEFAULT_DATASET, find_config

    settings = find_config(config, dataset or DEFAULT_DATASET)
    settings = settings.overridden(dataset=dataset, seed=seed, max_words=max_words)
    name = settings.dataset or DEFAULT_DATASET
    check_known(name, data.DATASETS, "data set")

    def load() -> data.Dataset:
        return data.load_dataset(name, data_dir, settings.max_words)

    _train(load, settings, model, assignments, out, resume, overwrite, quiet)


@o.reads_files
def train(
    layout: ReadOptions,
    file: Annotated[Path, Argument(metavar="TRAIN", help="Labelled texts: a file or a folder.")],
    out: Annotated[Path, o.option("DIR", "The run folder.")],
    valid: o.Valid = None,
    test: o.Test = None,
    hierarchy: o.HierarchyFile = None,
    descriptions: o.Descriptions = None,
    model: o.Model = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    assignments: o.Assignments = None,
    max_words: o.MaxWords = None,
    resume: o.Resume = False,
    overwrite: o.Overwrite = False,
    quiet: o.Quiet = False,
) -> None:
    """Train, score and save a model on your own files."""
    from graphhc.experiments.config import find_config

    settings = find_config(config).overridden(seed=seed, max_words=max_words)

    def load() -> data.Dataset:
        return data.load_files(
            file, valid, test, hierarchy, layout, settings.max_words, descriptions
        )

    _train(load, settings, model, assignments, out, resume, overwrite, quiet)


@o.reads_files
def compare(
    layout: ReadOptions,
    dataset: o.DatasetName = None,
    data_dir: o.DataDir = None,
    train: Annotated[Path | None, o.option("FILE", "Your own data, in place of --dataset.")] = None,
    valid: o.Valid = None,
    test: o.Test = None,
    hierarchy: o.HierarchyFile = None,
    descriptions: o.Descriptions = None,
    models: Annotated[str | None, o.option("A,B,C", "Model names, or rows of the config.")] = None,
    config: o.ConfigFile = None,
    seeds: Annotated[int | None, o.option("N", "Repeat with N seeds. The default is 1.")] = None,
    folds: Annotated[int | None, o.option("N", "Cross-validate over all the texts.")] = None,
    seed: o.Seed = None,
    assignments: o.Assignments = None,
    max_words: o.MaxWords = None,
    metrics: Annotated[str | None, o.option("A,B,C", "Columns: keys of metrics.json.")] = None,
    table: Annotated[
        Literal["markdown", "csv", "latex"], o.option("FORMAT", "Print markdown, csv or latex.")
    ] = "markdown",
    out: Annotated[Path | None, o.option("DIR", "Where results go; else under runs/.")] = None,
    overwrite: o.Overwrite = False,
    quiet: o.Quiet = False,
) -> None:
    """Compare models over seeds or folds. The same command carries on after a stop."""
    from graphhc.experiments.config import find_config, parse_assignments

    settings = find_config(config, dataset).overridden(
        dataset=dataset,
        seed=seed,
        seeds=seeds,
        folds=folds,
        max_words=max_words,
        metrics=_split(metrics),
    )
    if (train and dataset) or not (train or settings.dataset):
        raise InputError("give either --dataset NAME or --train FILE")
    if not train and (valid or test or hierarchy or descriptions or layout != ReadOptions()):
        raise InputError("the options for files, such as --test, go with --train, not --dataset")
    if not (names := _split(models) or list(settings.models)):
        raise InputError("name the models to compare, as in --models graphhc,per-parent")
    variants = settings.variants(names, parse_assignments(assignments))
    if train:
        texts = data.load_files(
            train, valid, test, hierarchy, layout, settings.max_words, descriptions
        )
    else:
        texts = data.load_dataset(str(settings.dataset), data_dir, settings.max_words)

    from graphhc.experiments.comparison import TABLES, Comparison

    folder = Comparison(texts, variants, settings).run_in(out, overwrite, not quiet)
    sys.stdout.write((folder / TABLES[table]).read_text("utf-8"))
    logger.info("The tables and each run's results are in %s", folder)


def datasets(data_dir: o.DataDir = None) -> None:
    """List the named data sets, their terms, and whether their files are present."""
    for name, entry in data.DATASETS.items():
        print(f"{name} ({'present' if entry.is_present(data_dir) else 'not present'})")
        for line in (entry.task, f"Terms: {entry.terms}"):
            print(textwrap.indent(textwrap.fill(line, 96, break_long_words=False), "    "))


def models(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show its parameters.")] = None,
) -> None:
    """List the models, or one model's parameters with their defaults."""
    from graphhc.experiments.tables import aligned

    if name is None:
        print(aligned([(key, entry.description) for key, entry in MODELS.items()], "<<"))
        return
    check_known(name, MODELS, "model")
    entry = MODELS[name]
    parameters = signature(entry.estimator_class()).parameters.values()
    rows = [(x.name, str(entry.params.get(x.name, x.default))) for x in parameters]
    print(f"{name}: {entry.description}\n\n{aligned(rows, '<<')}")


def _train(
    load: "Callable[[], data.Dataset]",
    settings: "Config",
    model: str | None,
    assignments: list[str] | None,
    out: Path | None,
    resume: bool,
    overwrite: bool,
    quiet: bool,
) -> None:
    """Check the model's name and parameters before the data, which may be a long download."""
    from graphhc.experiments import folders, tables
    from graphhc.experiments.config import DEFAULT_MODEL, parse_assignments

    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    if out and torchrun.is_first():
        folders.check_free(out, resume or overwrite)
    name = model or settings.model or DEFAULT_MODEL
    variant = settings.variants([name], parse_assignments(assignments))[name]

    from graphhc.experiments.runner import Run

    def prepare() -> Run:
        return Run.prepare(load(), variant, settings.seed, settings.max_words, not quiet)

    folder: Path | None
    if not torchrun.is_several():
        folder = prepare().run_in(out, resume, overwrite)
    elif not (folder := torchrun.run_together(prepare, name, out, resume, overwrite)):
        return
    metrics = folders.read_json(folder / folders.METRICS)
    about = tables.facts(folders.read_json(folder / folders.SETTINGS), metrics)
    print(tables.summary({"Run": str(folder), **about}, metrics))


def _split(names: str | None) -> list[str] | None:
    return [name.strip() for name in names.split(",") if name.strip()] if names else None
