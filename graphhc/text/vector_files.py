"""Word vectors in the file formats of word2vec, fastText and GloVe."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from graphhc.errors import InputError

_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")  # the number of words, and the width
_ENDS_IN_A_NUMBER = re.compile(rb"\s[-+]?\.?\d\S*$")


def read_vectors(path: Path) -> tuple[np.ndarray, list[str]]:
    """Return a table and the word of each row. A file is binary if its name has ``.bin``.

    Of a word that is listed twice, the first vector counts.
    """
    from gensim.models import KeyedVectors
    from gensim.utils import open as open_compressed

    try:
        if ".bin" in path.suffixes:
            read = KeyedVectors.load_word2vec_format(path.resolve(), binary=True)
            table, words = read.vectors[: len(read.key_to_index)], list(read.key_to_index)
        else:
            with open_compressed(path.resolve(), "rb") as file:
                table, words = _from_text(file)
    except (ValueError, EOFError, OSError, MemoryError) as error:
        raise InputError(f"{path}: not a word2vec or GloVe file in UTF-8 ({error})") from None
    broken = np.flatnonzero(~np.isfinite(table.sum(axis=1)))
    if len(broken):
        raise InputError(f"{path}: {words[broken[0]]!r} has a NaN or an infinity")
    return table, words


def _from_text(lines: Iterable[bytes]) -> tuple[np.ndarray, list[str]]:
    """Gensim's reader spreads a row's only number over the whole vector, and refuses the words
    with spaces that GloVe's largest file has."""
    vectors: dict[str, np.ndarray] = {}
    promised, found, width = 0, 0, 0
    for row, line in enumerate(lines, 1):
        line = line.removeprefix(BOM_UTF8).rstrip()
        if not line:
            continue
        if not width and (header := _HEADER.fullmatch(line)):
            promised, width = map(int, header.groups())
            continue
        width = width or max(len(line.split()) - 1, 1)
        word, *numbers = line.rsplit(None, min(width, len(line)))
        found += 1
        if line[:1].isspace() and len(numbers) == width - 1:  # the word is itself white space
            continue
        if len(numbers) < width or _ENDS_IN_A_NUMBER.search(word):
            raise ValueError(f"line {row} is not a word and {width} numbers")
        vectors.setdefault(word.strip().decode(), np.array(numbers, np.float32))
    if found < max(promised, 1):
        raise ValueError(f"it ends after {found:,} words")
    return np.stack(list(vectors.values())), list(vectors)
