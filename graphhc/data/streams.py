"""Open plain or compressed files, and turn what can go wrong with them into one-line errors."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from graphhc.data import limits
from graphhc.errors import InputError

Lines = Iterator[tuple[int, str]]
"""A file's lines, numbered from 1, with their line endings."""

NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".zip", ".tar", ".tgz")
"""The endings of files that users may take for tables, and that are neither read nor written."""

_OPENERS: dict[str, Callable[..., IO]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# zipfile answers a password or an unknown method with a RuntimeError.
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, RuntimeError)
_UNDECODED = re.compile("[\udc80-\udcff]")  # what "surrogateescape" makes of a bad byte


def name_of(path: str | Path) -> str:
    """The file's name in a message."""
    return "standard input" if str(path) == "-" else str(path)


def ending(path: str | Path) -> str:
    """The ending that tells a file's format: ``.csv`` for ``a.csv`` and for ``A.CSV.gz``."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Report a missing, unreadable or damaged file as an ``InputError``."""
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or f"damaged or incomplete ({error})"
        raise InputError(f"{name_of(path)}: {' '.join(cause.split())}") from None


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name before the message of an ``InputError``."""
    try:
        yield
    except InputError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise InputError(f"{name}{joint}{error}") from None


def read_lines(path: str | Path, encoding: str = "utf-8") -> Lines:
    """Stream the lines of a file, or of standard input for ``-``."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    with reading(path):
        packed = os.path.getsize(path) if opener is not open else 0
        if packed:
            limits.check_start(path, opener)
        source = sys.stdin.buffer if str(path) == "-" else opener(path, "rb")
        yield from decode_lines(name_of(path), source, encoding, packed)


def decode_lines(name: str, source: Any, encoding: str = "utf-8", packed: int = 0) -> Lines:
    """Stream the lines of an open binary file, which unpacks from ``packed`` bytes if not 0."""
    advice = "save it as UTF-8, or give its --encoding (often cp1252 or utf-16)"
    total = 0
    with io.TextIOWrapper(source, encoding, "surrogateescape", newline="") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(limits.MAX_TEXT + 1), ""), 1):
                total += len(line)
                if len(line) > limits.MAX_TEXT:
                    raise limits.too_long(f"{name}, line {number}", limits.MAX_TEXT)
                if packed:
                    limits.check_unpacked(name, packed, total)
                wide = number == 1 and "\0" in line[:4]
                if wide or (not line.isascii() and _UNDECODED.search(line)):
                    raise InputError(f"{name}, line {number}: not {encoding} text; {advice}")
                yield number, line.lstrip("\ufeff")  # joined files have one on later lines
        except UnicodeError:
            raise InputError(f"{name}: not {encoding} text; {advice}") from None


def read_text(path: str | Path, limit: int, encoding: str = "utf-8") -> str:
    """Read a whole file of up to ``limit`` characters."""
    text = io.StringIO(newline="")
    for _, line in read_lines(path, encoding):
        text.write(line)
        if text.tell() > limit:
            raise limits.too_long(name_of(path), limit)
    return text.getvalue()


@contextmanager
def writing(path: Path) -> Iterator[IO[str]]:
    """Write UTF-8 text to a file that takes its name only once it is complete."""
    is_device = path.exists() and not path.is_file()
    final = path if is_device else path.resolve()
    partial = final if is_device else final.with_name(f".{final.name}.{os.getpid()}.partial")
    opener = _OPENERS.get(path.suffix.lower(), open)
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with opener(partial, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if not is_device:
            partial.replace(final)
    except BrokenPipeError:
        raise  # the reader has seen enough
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_device and partial.is_file():
            partial.unlink()
