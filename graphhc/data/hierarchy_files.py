"""Hierarchy files: a .taxonomy, an edge list, a list of paths or HFT-CNN's tree."""

import csv
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from graphhc.data.cells import composed, format_label, parse_cell, steps_of
from graphhc.data.formats import hft_cnn_path
from graphhc.data.streams import ending, naming, read_lines
from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy

logger = logging.getLogger(__name__)

Cells = dict[int, list[str]]
"""The rows of a file, by line number."""

_HFT_CNN = re.compile(r"([^<]+)<\1@")
_PARENT = re.compile(r"parent([ _]?\w+)?|source|from", re.IGNORECASE)
_CHILD = re.compile(r"child([ _]?\w+)?|target|to|id|code|name|label|category", re.IGNORECASE)
_DESCRIPTION = re.compile("description", re.IGNORECASE)


def read_hierarchy(
    path: str | Path,
    descriptions: str | Path | None = None,
    encoding: str = "utf-8",
    used: Collection[str] = (),
) -> Hierarchy:
    """Read a hierarchy, and optionally a file with a label and its description on each line.

    Args:
        used: The names in the data's labels. With them, a title on the first line is refused.
    """
    hierarchy = parse_hierarchy(str(path), [line for _, line in read_lines(path, encoding)], used)
    return describe(hierarchy, descriptions, encoding) if descriptions else hierarchy


def parse_hierarchy(name: str, lines: Iterable[str], used: Collection[str] = ()) -> Hierarchy:
    """Build the hierarchy that the lines of the file ``name`` hold."""
    lines = list(lines)
    known = () if any(x.startswith("# ") for x in lines) else used  # or a title would be a comment
    lines = ["" if line.startswith("# ") else composed(line) for line in lines]
    filled = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
    texts = list(filled.values())
    with naming(name):
        if texts and re.match(r'\s*[\[{]\s*($|["\[{])', texts[0]):
            raise InputError("this is JSON; expected a parent, a tab and a child on each line")
        if any("\t" in text.lstrip() for text in texts):
            return _from_families(_cells(lines, "\t"), known, only_pairs=False)
        if any(map(_HFT_CNN.match, texts)):
            return _from_paths(
                {n: hft_cnn_path(x.split("<")[-1]) for n, x in filled.items()}, known
            )
        if ending(name) == ".csv":
            return _from_families(_cells(lines, _delimiter(lines)), known, only_pairs=True)
        if any(">" in text for text in texts):
            return _from_paths(dict(_paths(filled)), known)
        for number, text in filled.items():
            if text[0].isspace():
                raise InputError(f"line {number}: indented; write 'parent > child' on each line")
        for delimiter in ",; ":
            if _are_edges(texts, delimiter, used):
                return _from_families(_cells(lines, delimiter), known, only_pairs=True)
        _check_title({number: [text] for number, text in filled.items()}, known)
        return Hierarchy.from_edges((), texts)


def _are_edges(texts: list[str], delimiter: str, used: Collection[str]) -> bool:
    """Every line is a pair; or most are, and the data has a name that stands only in them."""
    pairs = [text for text in texts if text.count(delimiter) == 1]
    if any(pair in used for pair in pairs):
        return False
    names = {name.strip() for pair in pairs for name in pair.split(delimiter)} - {*texts}
    return len(pairs) == len(texts) or (2 * len(pairs) > len(texts) and not names.isdisjoint(used))


def _from_paths(rows: Cells, used: Collection[str]) -> Hierarchy:
    _check_title(rows, used)
    return Hierarchy.from_paths(rows.values())


def _paths(lines: dict[int, str]) -> Iterator[tuple[int, list[str]]]:
    for number, text in lines.items():
        if "->" in text:
            raise InputError(f"line {number}: write an edge as a parent, a tab and a child")
        try:
            yield from ((number, path) for path in parse_cell(text, label_separator=""))
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None


def _delimiter(lines: list[str]) -> str:
    return max(";,\t", key=lambda mark: sum(mark in line for line in lines))


def _cells(lines: list[str], delimiter: str) -> Cells:
    """Split lines into cells. In a tabbed file a stray quote is part of a name."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: Cells = {}
    try:
        rows.update((reader.line_num, cells) for cells in reader)
    except csv.Error:
        if delimiter != "\t":
            number = max(rows, default=0) + 1
            raise InputError(f"line {number}: a double quote is not closed") from None
        rows = {number: line.split("\t") for number, line in enumerate(lines, 1)}
    return {n: list(map(str.strip, cells)) for n, cells in rows.items() if "".join(cells).strip()}


def _by_header(rows: Cells, *wanted: re.Pattern[str]) -> Cells | None:
    """The wanted columns of the rows below a header, or None if there is no such header."""
    for start, header in rows.items():
        found = [next((i for i, n in enumerate(header) if w.fullmatch(n)), -1) for w in wanted]
        if -1 not in found:
            return {
                number: [cells[i] if i < len(cells) else "" for i in found]
                for number, cells in rows.items()
                if number > start and cells != header
            }
        if sum(map(bool, header)) > 1:  # more than a title
            break
    return None


def _from_families(rows: Cells, used: Collection[str], only_pairs: bool) -> Hierarchy:
    """Each row is a parent and its children; a name alone needs no parent."""
    if (pairs := _by_header(rows, _PARENT, _CHILD)) is not None:
        rows = pairs
    else:
        rows = {number: list(filter(None, cells)) for number, cells in rows.items()}
        _check_title(rows, used)
        _check_direction(list(rows.values()))
    edges: list[tuple[str, str]] = []
    nodes: set[str] = set()
    for number, cells in rows.items():
        names = list(filter(None, cells))
        if only_pairs and len(names) > 2:
            raise InputError(f"line {number}: {len(names)} cells; expected a parent and a child")
        nodes.update(names)
        edges += [(names[0], child) for child in names[1:]]
    top = {"Root"} - {child for _, child in edges}  # HiAGM's top is no label
    return Hierarchy.from_edges([edge for edge in edges if edge[0] not in top], nodes - top)


def _check_title(rows: Cells, used: Collection[str]) -> None:
    """A title shares no name with the other rows or the data, and stands out in one more way."""
    if len(rows) < 2 or not used:
        return
    (number, first), *rest = rows.items()
    if set(first) & {*used, *(name for _, names in rest for name in names)}:
        return
    parents = {names[0] for _, names in rest if len(names) > 1}
    lists_parents = any(len(names) == 1 and names[0] in parents for _, names in rest)
    is_alone = len(first) == 1 and parents and not lists_parents  # else a lone name is usual
    is_set_apart = number + 1 not in rows and rest[-1][0] - rest[0][0] < len(rest)  # the one gap
    if is_alone or is_set_apart:
        raise InputError(
            f"line {number}: {' '.join(first)[:60]!r} looks like a title; remove it or start it "
            "with '# ', or move it to the end of the file if it is part of the hierarchy"
        )


def _check_direction(rows: list[list[str]]) -> None:
    """In a tree it is the parents that recur."""
    pairs = [names for names in rows if len(names) > 1]
    if all(len(names) == 2 for names in pairs):
        firsts, seconds = ({names[side] for names in pairs} for side in (0, 1))
        if len(firsts) == len(set(map(tuple, pairs))) > len(seconds) + 1:
            raise InputError(
                "only its second column has names that recur, so the columns may be swapped; "
                "add a header that names them: parent and child"
            )


def describe(hierarchy: Hierarchy, path: str | Path, encoding: str = "utf-8") -> Hierarchy:
    """Add the descriptions of a file: ``label<TAB>text``, ``label: text``, or a CSV of the two."""
    columns = defaultdict(set)
    for label, column in hierarchy.index.items():
        for name in (" > ".join(steps_of(label)), steps_of(label)[-1]):
            columns[composed(name)].add(column)
    lines = [composed(line) for _, line in read_lines(path, encoding)]
    with naming(str(path)):
        rows = _cells(lines, _delimiter(lines) if ending(path) == ".csv" else "\t")
    texts: dict[int, str] = {}
    unused = []
    for number, cells in (_by_header(rows, _CHILD, _DESCRIPTION) or rows).items():
        cells = list(filter(None, cells)) or [""]
        name, text, *_ = [*(cells if len(cells) > 1 else cells[0].split(":", 1)), ""]
        if name in columns and text:
            texts.update(dict.fromkeys(columns[name], " ".join(text.replace("_", " ").split())))
        else:
            unused.append(number)
    if not texts:
        raise InputError(
            f"{path}: describes no label; expected lines of a label such as "
            f"{format_label(hierarchy.labels[-1])!r}, a tab and its description"
        )
    if unused:
        logger.warning(
            "%s, line %d: describes no label; %d such line(s) ignored", path, unused[0], len(unused)
        )
    data = hierarchy.to_dict()
    data["descriptions"] += texts.items()
    return Hierarchy.from_dict(data)
