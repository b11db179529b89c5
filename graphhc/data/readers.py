"""Tell a file's format, and stream its records."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from graphhc.data import formats, limits
from graphhc.data.headerless import check_layout
from graphhc.data.matching import match_labels
from graphhc.data.options import ReadOptions
from graphhc.data.records import Record, Row
from graphhc.data.streams import NOT_TEXT, Lines, ending, name_of, read_lines
from graphhc.data.tables import find_header, read_table
from graphhc.errors import InputError

if TYPE_CHECKING:
    from graphhc.hierarchy import Hierarchy

logger = logging.getLogger(__name__)

_PARSERS = {
    "jsonl": formats.parse_json,
    "label-tab-text": formats.parse_tabbed,
    "hft-cnn": formats.parse_hft_cnn,
    "fasttext": formats.parse_fasttext,
    "lines": formats.parse_plain,
}
_ENDINGS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv"}
_EXPECTED = (
    'expected JSON Lines such as {"text": "...", "labels": [["Food", "Fruit"]]}, '
    "a table with the columns text and labels, or another --format"
)


def read_records(
    path: str | Path,
    options: ReadOptions | None = None,
    labelled: bool = True,
    hierarchy: Hierarchy | None = None,
) -> Iterator[Record]:
    """Stream the records of a file, of a folder, or of standard input for ``-``.

    Args:
        labelled: False reads texts and ids only; every record's labels are then empty.
        hierarchy: A trained model's. Labels are spelt as it spells them, and those that it
            lacks are kept, to count as misses.
    """
    rows = read_rows(path, options or ReadOptions(), labelled)
    if labelled and hierarchy is not None:
        return match_labels(name_of(path), rows, hierarchy, strict=False)
    return (record if labelled else record._replace(labels=[]) for _, record in rows)


def read_rows(path: str | Path, options: ReadOptions, labelled: bool = True) -> Iterator[Row]:
    """Stream a file's records with their places."""
    rows = _parse(path, options, labelled)
    return _check_labels(name_of(path), rows) if labelled else rows


def _parse(path: str | Path, options: ReadOptions, labelled: bool) -> Iterator[Row]:
    name = name_of(path)
    if options.format == "folders" or Path(path).is_dir():
        return formats.read_folders(Path(path), options, labelled)
    if ending(path) in NOT_TEXT:
        raise InputError(f"{name}: not a text file; unpack it, or save it as CSV or JSON Lines")
    lines = read_lines(path, options.encoding)
    head, lines = _peek(lines, 100)
    layout = options.format or _ENDINGS.get(ending(path))
    layout = layout or _detect(path, head, options, labelled)
    if layout in ("csv", "tsv"):
        return read_table(name, lines, options, labelled)
    if layout == "label-tab-text" or (layout == "hft-cnn" and not options.format):
        head, lines = _peek(lines, 1000)
        check_layout(name, head, options, labelled, layout)
        if not options.format and layout == "label-tab-text":
            _warn_of_guess(path, labelled)
    if labelled or layout == "jsonl":
        lines = (numbered for numbered in lines if numbered[1].strip())
    parse = _PARSERS[layout]
    return formats.parse_lines(name, lines, lambda line: parse(line, options, labelled))


def _peek(lines: Lines, count: int) -> tuple[list[str], Lines]:
    """Return the first lines, fewer if they are very long, and all the lines again."""
    head, length = [], 0
    for numbered in islice(lines, count):
        head.append(numbered)
        if (length := length + len(numbered[1])) > limits.MAX_TEXT:
            break
    return [line for _, line in head], chain(head, lines)


def _detect(path: str | Path, head: list[str], options: ReadOptions, labelled: bool) -> str:
    """Tell the format of a file whose name does not, from its first lines."""
    filled = [line for line in head if line.strip()]
    if not filled:
        return "lines"
    if re.match(r'\s*\{\s*"[^"]*"\s*:', filled[0]):
        return "jsonl"
    if 2 * sum(bool(formats.FASTTEXT_LABEL.search(line)) for line in filled) >= len(filled):
        return "fasttext"
    if options.text_columns or options.delimiter or _has_header(path, head, options, labelled):
        return "csv"
    if labelled and (options.label_columns or options.level_columns):
        return "csv"
    cells = [line.partition("\t")[0] for line in filled if "\t" in line]
    listed = (set(cell.split(",")) for cell in cells)
    if any("@" in label and label.split("@")[0] in labels for labels in listed for label in labels):
        return "hft-cnn"
    is_tabbed = 2 * len(cells) > len(filled)
    top = next((x for x in filled if is_tabbed and "\t" in x.strip()), filled[0])  # below a title
    first = [cell.strip('" \r\n').lower() for cell in top.rstrip().split("\t")]
    if len(first) > 1 and {"text", "label", "labels"} & set(first):
        return "tsv"  # a header that lacks a column, as the table reader will say
    if ending(path) == ".tsv":
        return "label-tab-text" if len(first) == 2 else "tsv"
    has_labels = labelled or (len(cells) > 1 and all(map(str.strip, cells[:2])))
    return "label-tab-text" if is_tabbed and has_labels else "lines"


def _warn_of_guess(path: str | Path, labelled: bool) -> None:
    if ending(path) == ".tsv":
        logger.warning("%s: no header found, so each line is read as labels, tab, text", path)
    elif not labelled:
        logger.warning(
            "%s: what stands before each line's first tab is taken for its labels and ignored; "
            "pass --format lines if it is part of the text",
            name_of(path),
        )


def _has_header(path: str | Path, head: list[str], options: ReadOptions, labelled: bool) -> bool:
    try:
        header = find_header("", head, options, labelled)
    except InputError:
        return False
    # Among plain lines to predict, "text" or "text, please" is a text like any other.
    is_table = len(header.columns.available) > 1 and f"{header.delimiter} " not in head[0]
    return bool(labelled or ending(path) == ".tsv" or (header.line == 1 and is_table))


def _check_labels(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    """Refuse a file with no labels, or with both paths and names; count rows with no label."""
    form, bare, first_bare = None, 0, ""
    for place, record in rows:
        if record.labels:
            found = "paths" if isinstance(record.labels[0], list) else "names"
            if found != (form := form or found):
                raise InputError(f"{place}: the labels are {found}, but earlier ones are {form}")
        else:
            bare, first_bare = bare + 1, first_bare or place
        yield place, record
    if form is None:
        raise InputError(f"{name}: no labelled text found; {_EXPECTED}")
    if bare:
        logger.warning(
            "%s: no label; %d such row(s) kept, as examples of no label", first_bare, bare
        )
