"""Amazon670K: the short texts of Shimura et al. (2018), their sample, and the extreme task."""

import gzip
import html
import io
import json
import logging
from collections.abc import Container
from itertools import pairwise
from pathlib import Path
from sys import intern
from typing import IO

from scipy.sparse import csr_array, load_npz
from tqdm import tqdm

from graphhc.data.downloads import Source, Store, inner_zip, read_members
from graphhc.data.hierarchy_files import read_hierarchy
from graphhc.data.matching import match_labels
from graphhc.data.options import ReadOptions
from graphhc.data.readers import read_rows
from graphhc.data.records import Record, Splits
from graphhc.data.splits import hold_out
from graphhc.data.streams import decode_lines, read_lines
from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy
from graphhc.text.tokenizer import first_words

logger = logging.getLogger(__name__)

WORDS = 13
READY_FILES = ("amazon_train.txt", "amazon_valid.txt", "amazon_test.txt", "Amazon_all.tree")


def load_sample(store: Store, sources: tuple[Source, ...]) -> Splits:
    """The last tenth of the published training file validates; its validation file is the test."""
    (records, test), hierarchy = _read_ready(*store.fetch(*sources))
    cut = len(records) - len(records) // 10
    return Splits(records[:cut], records[cut:], test, hierarchy)


def find_ready_files(store: Store) -> list[Path]:
    """The full split in HFT-CNN's format, if all its files are here."""
    found = list(filter(None, map(store.find, READY_FILES)))
    return found if len(found) == len(READY_FILES) else []


def load_short_texts(store: Store, sources: tuple[Source, ...]) -> Splits:
    """Read the ready files or, without any, join the products' texts to their categories."""
    if ready := find_ready_files(store):
        (train, valid, test), hierarchy = _read_ready(*ready)
        return Splits(train, valid, test, hierarchy)
    if any(map(store.find, READY_FILES[:3])):
        absent = ", ".join(name for name in READY_FILES if not store.find(name))
        raise InputError(f"amazon670k: the ready files in {store.home} lack {absent}")
    archive, listing = store.fetch(*sources)
    splits = read_members(archive, dict.fromkeys(["trn.raw.json.gz", "tst.raw.json.gz"], _products))
    categories = _categories(listing, {uid for split in splits for uid, _ in split})
    train, test = (
        [Record(text, categories[uid], uid) for uid, text in split if uid in categories]
        for split in splits
    )
    logger.warning(
        "amazon670k: rebuilt from its sources; %d of %d products have categories and are kept",
        *(len(train) + len(test), sum(map(len, splits))),
    )
    if not categories:
        raise InputError(f"{listing} has none of the products of {archive}")
    hierarchy = Hierarchy.from_paths(path for paths in categories.values() for path in paths)
    return Splits(*hold_out(train, 0.05), test, hierarchy)


def _read_ready(*paths: Path) -> tuple[list[list[Record]], Hierarchy]:
    """Read data files in HFT-CNN's format, and the tree that is the last path."""
    hierarchy, options = read_hierarchy(paths[-1]), ReadOptions(format="hft-cnn")
    return [
        list(match_labels(str(path), read_rows(path, options), hierarchy, strict=True))
        for path in paths[:-1]
    ], hierarchy


def _products(file: IO[bytes]) -> list[tuple[str, str]]:
    """Each product's id, and the first words of its description or else of its title."""
    products = []
    packed = file.read()
    lines = decode_lines(
        "its content", gzip.GzipFile(fileobj=io.BytesIO(packed)), packed=len(packed)
    )
    for _, line in tqdm(lines, "Reading products", disable=None):
        fields = json.loads(line)
        text = html.unescape((fields.get("content") or "").strip() or fields["title"])
        products.append((fields["uid"], str(first_words(text, WORDS))))
    return products


def _categories(path: Path, wanted: Container[str]) -> dict[str, list[list[str]]]:
    """An unindented line is a product's id; each indented line after it is one of its paths."""
    found: dict[str, list[list[str]]] = {}
    product = ""
    for _, line in tqdm(read_lines(path, "latin-1"), "Reading categories", disable=None):
        if line[:1].strip():
            product = line.strip()
        elif product in wanted:
            steps = [intern(step) for step in map(str.strip, line.split(", ")) if step]
            if steps and steps not in found.setdefault(product, []):
                found[product].append(steps)
    return found


def load_extreme(store: Store, sources: tuple[Source, ...]) -> Splits:
    """A label is a product's number, and its description is that product's title."""
    [archive] = store.fetch(*sources)
    readers = dict.fromkeys(["output-items.txt", "X.trn.txt", "X.tst.txt"], _texts)
    titles, *parts = read_members(archive, readers | {"Y.trn.npz": _matrix, "Y.tst.npz": _matrix})
    splits = []
    for texts, marked in zip(parts[:2], parts[2:], strict=True):
        if marked.shape != (len(texts), len(titles)):
            raise InputError(
                f"{archive}: {len(texts)} texts and {len(titles)} labels, "
                f"but a label matrix of shape {marked.shape}"
            )
        labels = (marked.indices[start:end].tolist() for start, end in pairwise(marked.indptr))
        splits.append(list(map(Record, texts, labels)))
    hierarchy = Hierarchy.from_edges((), range(len(titles)), dict(enumerate(titles)))
    return Splits(splits[0], None, splits[1], hierarchy)


def _texts(file: IO[bytes]) -> list[str]:
    return [line.decode(errors="replace").strip() for line in file]  # only "\n" ends a line


def _matrix(file: IO[bytes]) -> csr_array:
    matrix = csr_array(load_npz(inner_zip(file)))
    matrix.check_format()
    return matrix
