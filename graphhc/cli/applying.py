"""The commands that use a trained model."""

import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from graphhc import data
from graphhc.cli import options as o
from graphhc.data.options import ReadOptions
from graphhc.errors import InputError
from graphhc.estimators.registry import load

if TYPE_CHECKING:
    from graphhc.estimators.base import HierarchicalClassifier

logger = logging.getLogger(__name__)


@o.reads_files
def predict(
    layout: ReadOptions,
    folder: o.RunFolder,
    file: Annotated[
        Path, Argument(metavar="INPUT", help="A file of texts; - is standard input.")
    ] = Path("-"),
    out: Annotated[
        Path | None, o.option("FILE", "Where to write. Default: standard output.")
    ] = None,
    out_format: Annotated[
        Literal["jsonl", "csv", "tsv"] | None,
        o.option("NAME", "jsonl, csv or tsv; else by the ending of --out, or jsonl."),
    ] = None,
    top_k: Annotated[int | None, o.option("K", "Give the K likeliest answers.", min=1)] = None,
    assignments: o.Assignments = None,
    quiet: o.Quiet = False,
) -> None:
    """Label texts: one result for each, in order, with scores."""
    if out and out.is_file() and file.exists() and out.samefile(file):
        raise InputError(f"{out}: is the input too, and would be replaced; use another --out")
    model = _open(folder, assignments)

    from graphhc.experiments.applying import predictions

    records = data.read_records(file, layout, labelled=False)
    verbose = not quiet and (out is not None or not sys.stdout.isatty())
    data.write_predictions(predictions(model, records, top_k, verbose), out, out_format)


@o.reads_files
def evaluate(
    layout: ReadOptions,
    folder: o.RunFolder,
    file: Annotated[Path, Argument(metavar="TEST", help="A file of labelled texts.")],
    as_json: Annotated[bool, Option("--json", help="Print every metric, as JSON.")] = False,
    out: Annotated[
        Path | None, o.option("DIR", "Also write the metrics, label scores and confusions here.")
    ] = None,
    assignments: o.Assignments = None,
    overwrite: o.Overwrite = False,
    quiet: o.Quiet = False,
) -> None:
    """Score a trained model on labelled texts. The run folder stays as it is."""
    model = _open(folder, assignments)

    from graphhc.experiments import folders, tables
    from graphhc.experiments.scoring import Scoring

    if out:
        if folders.earlier_settings(out):
            raise InputError(f"{out}: is a run folder, with results of its own; use another --out")
        if not overwrite and any((out / name).exists() for name in folders.RESULTS):
            raise InputError(f"{out}: holds results; pass --overwrite, or another --out")
        folders.make_writable(out)
    scoring = Scoring(model)
    records = data.read_records(file, layout, hierarchy=model.hierarchy_)
    scoring.predict(records, not quiet)
    metrics = {"split": "test", **scoring.metrics()}
    if out:
        scoring.write(out, metrics)
    about = {"Run": str(folder), "Data": str(file), **tables.facts({}, metrics)}
    print(json.dumps(metrics, indent=2) if as_json else tables.summary(about, metrics))


def explain(
    folder: o.RunFolder,
    texts: Annotated[
        list[str] | None,
        Argument(
            metavar="[TEXT]...", help="The texts themselves. Default: the lines of standard input."
        ),
    ] = None,
    top: Annotated[int, o.option("N", "Words for each label. The default is 5.", min=1)] = 5,
    assignments: o.Assignments = None,
) -> None:
    """Show the words behind each predicted label."""
    model = _open(folder, assignments)

    from graphhc.data.streams import read_lines
    from graphhc.experiments.tables import aligned, printable
    from graphhc.labels import display
    from graphhc.text.tokenizer import first_words

    hierarchy = model.hierarchy_
    lines = (line.strip() for _, line in read_lines("-") if line.strip())
    for number, text in enumerate(lines if texts in (None, [], ["-"]) else texts or ()):
        text = str(first_words(text, model.max_words_))
        scores, rows = model.predict_proba([text]), []
        for label, words in model.explain(text, top).items():
            name = f"{display(label)} {hierarchy.descriptions.get(label, '')}".strip()
            weights = ", ".join(f"{word} {weight:.2f}" for word, weight in words)
            rows.append((" ", f"{scores[0, hierarchy.index[label]]:.2f}", name, weights))
        print("\n" * (number > 0) + printable(text))
        print(aligned(rows, "<<<<") if rows else "   no label")


def report(folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")]) -> None:
    """Write DIR/report.html, a self-contained page about a run."""
    from graphhc.experiments.report import write_report

    print(write_report(folder))


def _open(folder: Path, assignments: list[str] | None) -> "HierarchicalClassifier":
    """Load a model, with the parameters of ``--set``."""
    from graphhc.experiments import folders
    from graphhc.experiments.config import check_params, parse_assignments

    if (folder / folders.CHECKPOINT).is_dir() and not (folder / folders.MODEL).exists():
        raise InputError(f"{folder}: training has not finished; repeat its command with --resume")
    params = parse_assignments(assignments)
    model = load(folder, **params)
    check_params(type(model), params)
    if model.max_words_:
        logger.info("As in training, the model reads each text's first %d words.", model.max_words_)
    return model
