"""One self-contained HTML page about a run. It has no script, and the template escapes all text."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import regex

from graphhc.data.streams import writing
from graphhc.errors import InputError
from graphhc.estimators.registry import load
from graphhc.experiments import charts, folders, tables
from graphhc.labels import prefixes
from graphhc.text.tokenizer import tokenize

if TYPE_CHECKING:
    from graphhc.estimators.base import HierarchicalClassifier

TREE_LABELS = 20_000
"""A larger tree is drawn with only this many labels, the most frequent ones."""

SHOWN_CHARACTERS = 1200
"""An example's text is cut here on the page, which says so. The model reads all of it."""

_CURVES = {"loss": ("Training loss", 1), "valid_micro_f1": ("Validation micro-F1 (%)", 100)}


def write_report(folder: Path) -> Path:
    """Write ``report.html`` into a run folder, and return its path."""
    if not (folder / folders.DETAILS).is_file():
        raise InputError(f"{folder}: not a finished run: it has no {folders.DETAILS}")
    settings, metrics, details = (
        folders.read_json(folder / name)
        for name in (folders.SETTINGS, folders.METRICS, folders.DETAILS)
    )
    model = load(folder) if (folder / folders.MODEL).is_dir() else None
    labels, history = details["labels"], details["history"]
    epochs = [row["epoch"] for row in history]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html.jinja").render(
        settings=settings,
        facts=tables.facts(settings, metrics),
        headline=tables.headline(metrics),
        breakdowns={x: tables.breakdown(metrics, x) for x in tables.BREAKDOWNS if x in metrics},
        curves={
            title: charts.curve(epochs, [row.get(key) and scale * row[key] for row in history])
            for key, (title, scale) in _CURVES.items()
        },
        labels=labels,
        children=_tree(labels),
        tree_limit=TREE_LABELS,
        confusions=details["confusions"],
        examples=[_explained(example, model) for example in details["examples"]],
    )
    with writing(folder / folders.REPORT) as file:
        file.write(page)
    return folder / folders.REPORT


def _tree(labels: list[dict[str, Any]]) -> dict[int | None, list[int]]:
    """The row numbers under each parent's, the most frequent first. None is the top."""
    # No label is more frequent than its parent, which comes before it. So the cut leaves a tree.
    order = sorted(range(len(labels)), key=lambda i: -labels[i]["support"])
    children = defaultdict(list)
    for row in order[:TREE_LABELS]:
        children[labels[row]["parent"]].append(row)
    return dict(children)


def _explained(example: dict[str, Any], model: "HierarchicalClassifier | None") -> dict[str, Any]:
    """Add the words behind each label, the text with those words marked, and its word graph."""
    text = example["text"]
    reasons = model.explain(text) if model else {}
    attention: dict[str, float] = defaultdict(float)
    for words in reasons.values():
        for word, weight in words:
            if weight > 0:  # the weights of different labels may be on different scales
                attention[word] = max(attention[word], weight / words[0][1])
    edges = model.word_graph(text) if model and hasattr(model, "word_graph") else []
    plain = text if isinstance(text, str) else " ".join(text)
    return example | {
        "reasons": [(prefixes(label)[-1][-1], words) for label, words in reasons.items()],
        "pieces": _marked(plain[:SHOWN_CHARACTERS], attention),
        "cut": max(len(plain) - SHOWN_CHARACTERS, 0),
        "graph": charts.word_graph(edges, attention),
    }


def _marked(text: str, attention: dict[str, float]) -> list[tuple[str, float]]:
    """Cut a text at Unicode word boundaries, and give each piece the weight of its tokens."""
    weights: dict[str, float] = defaultdict(float)
    for words, weight in attention.items():
        for token in tokenize(words):  # a classical model's feature may be a pair of words
            weights[token] = max(weights[token], weight)
    pieces = filter(None, regex.split(r"\b", text, flags=regex.WORD))
    return [(x, max((weights[token] for token in tokenize(x)), default=0)) for x in pieces]
