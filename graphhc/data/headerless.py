"""Check that lines with no header really are labels, a tab and a text.

Nothing in such a file says so. A title would become a label, and swapped columns would make labels
of the texts, so what looks like either is refused.
"""

import re
from collections import Counter

from graphhc.data.options import ReadOptions
from graphhc.errors import InputError
from graphhc.text.tokenizer import count_words

_COLUMN_NAME = re.compile(
    r"labels?|class(es)?|categor(y|ies)|topics?|tags?|paths?|targets?|ids?|names?"
    r"|texts?|sentences?|titles?|descriptions?|contents?|body|documents?|products?|reviews?",
    re.IGNORECASE,
)
_HEADER = "add a first line that names the columns: labels and text, with a tab between"


def check_layout(
    name: str, head: list[str], options: ReadOptions, labelled: bool, layout: str
) -> None:
    """Judge a file by its first lines. With a named format, only the plainest signs count."""
    rows = {number: line.rstrip("\r\n") for number, line in enumerate(head, 1) if line.strip()}
    pairs = [_cut(line) for line in rows.values() if "\t" in line]
    if not pairs:
        return
    sure = options.format is not None
    named = "" if sure else f", or pass --format {layout} if it is right as it is"
    if not (labelled or sure):
        named += " (--format lines keeps each line whole)"
    number, first = next(iter(rows.items()))
    set_apart = number + 1 not in rows and len(head) < 1.5 * len(rows)  # few lines are blank
    is_bare = "\t" not in first and (labelled or not sure)
    if is_bare or _is_title(pairs, options, sure, set_apart):
        raise InputError(
            f"{name}, line {number}: {first.strip()[:60]!r} looks like a title or an unknown "
            f"header, not like labels, a tab and a text; remove it{named}"
        )
    if not (labelled or sure) and (bare := [n for n, line in rows.items() if "\t" not in line]):
        raise InputError(f"{name}, line {bare[0]}: no tab, where most lines have one{named}")
    if layout != "hft-cnn" and _may_be_swapped(list(filter(all, pairs)), options, sure):
        raise InputError(
            f"{name}: has no header, and its first column does not look like the labels, so the "
            f"columns may be swapped; {_HEADER}{named}"
        )


def _cut(line: str) -> tuple[str, str]:
    left, _, right = line.partition("\t")
    return left.strip('" '), right.strip('" \t')


def _tops(cells: list[str], options: ReadOptions) -> list[str]:
    """Each cell's first name, were it labels. These recur even where whole paths do not."""
    marks = filter(None, (options.path_separator, options.label_separator, "@", "\t"))
    split = re.compile("|".join(map(re.escape, marks))).split
    return [split(cell, 1)[0].strip() or cell for cell in cells]


def _is_title(
    pairs: list[tuple[str, str]], options: ReadOptions, sure: bool, set_apart: bool
) -> bool:
    """A title's first cell is no other row's label, and it stands out in one more way."""
    (label, text), *rest = pairs
    first, *others = _tops([left for left, _ in pairs], options)
    if not first or not others or first in others:
        return False
    if not text or sure:
        return not text
    # The chance that a true row's label is in no other row, as Good and Turing estimate it.
    chance = (1 + sum(count == 1 for count in Counter(others).values())) / len(others)
    words, mark = count_words(text), options.path_separator
    is_odd = (
        (mark not in label and all(mark in left for left, _ in rest))
        or all(count_words(right) > 2 * words for _, right in rest)
        or (_is_wordless(text) and not any(_is_wordless(right) for _, right in rest))
    )
    return (
        set_apart
        or all(map(_COLUMN_NAME.fullmatch, pairs[0]))
        or chance <= (0.1 if words <= 4 else 0.01)
        or (is_odd and len(rest) >= 5)
    )


def _is_wordless(text: str) -> bool:
    return not any(map(str.isalpha, text))


def _may_be_swapped(pairs: list[tuple[str, str]], options: ReadOptions, sure: bool) -> bool:
    """Labels recur more than texts. Where that tells nothing, they are paths, or are shorter."""
    if len(pairs) < 2:
        return False
    left, right = ([pair[side] for pair in pairs] for side in (0, 1))
    kinds, right_kinds = (len(set(_tops(cells, options))) for cells in (left, right))
    if sure:
        return kinds > 2 * right_kinds
    if min(kinds, right_kinds) <= 0.8 * max(kinds, right_kinds):
        return kinds > right_kinds
    mark = options.path_separator
    paths, right_paths = (
        2 * sum(mark in x for x in cells) >= len(cells) for cells in (left, right)
    )
    if paths != right_paths:
        return right_paths
    labels, texts = " ".join(left), " ".join(right)
    return len(labels.split()) >= len(texts.split()) and 2 * len(labels) > len(texts)
