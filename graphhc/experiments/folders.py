"""Run folders: choosing one, claiming it, and never writing over an earlier run unasked.

A run in progress keeps everything under ``checkpoint/``. So an earlier run that it was told to
replace stays whole until the new model and its results are ready.
"""

import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from graphhc import storage
from graphhc.data.streams import reading, writing
from graphhc.errors import InputError

logger = logging.getLogger(__name__)

SETTINGS, MODEL, CHECKPOINT = "settings.json", "model", "checkpoint"
METRICS, DETAILS, REPORT = "metrics.json", "details.json", "report.html"
LABELS, CONFUSIONS, RULES = "labels.csv", "confusions.csv", "rules.txt"
RESULTS = (METRICS, DETAILS, LABELS, CONFUSIONS, RULES, REPORT)

MIN_FREE_BYTES = 16 * 2**20
"""With less free space than this, a run is refused before it trains."""

_MAY_CHANGE = ("device", "verbose")
_KEYS = {
    SETTINGS: ("model", "params", "dataset", "task", "max_words", "sizes", "versions"),
    METRICS: ("split", "decoding", "documents", "micro_f1"),
    DETAILS: ("history", "confusions", "examples", "labels"),
}


def read_json(path: Path, keys: Iterable[str] | None = None) -> dict[str, Any]:
    """Read a JSON object that must have some keys: by default, those that a run gives the file."""
    with reading(path):
        raw = path.read_bytes()
    try:
        found = dict(json.loads(raw))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: damaged or cut short ({error})") from None
    for key in _KEYS.get(path.name, ()) if keys is None else keys:
        if key not in found:
            raise InputError(f"{path}: damaged, or not written by graphhc (it has no {key!r})")
    return found


def write_json(path: Path, data: Any, indent: int | None = 2) -> None:
    """Write a file that appears only once it is complete."""
    with writing(path) as file:
        file.write(json.dumps(data, ensure_ascii=False, indent=indent, default=str) + "\n")


def default_folder(name: str, suits: Callable[[Path], bool]) -> Path:
    """The first of ``runs/NAME``, ``runs/NAME-2``, ... that is new or that suits."""
    folders = (Path("runs", name + f"-{number}" * (number > 1)) for number in count(1))
    return next(folder for folder in folders if not folder.exists() or suits(folder))


def difference(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """Describe the first setting that both have and that differs, if there is one."""
    for key, value in json.loads(json.dumps(new, default=str)).items():
        if key not in old or key in _MAY_CHANGE or old[key] == value:
            continue
        if key == "checksum":
            return "the texts, labels or hierarchy differ"
        if not (isinstance(value, dict) and isinstance(old[key], dict)):
            return f"{key} was {old[key]!r}, and is now {value!r}"
        if found := difference(old[key], value):
            return f"{key}: {found}"
    return None


def make_writable(folder: Path) -> None:
    """Create a folder, and refuse a disk that is all but full."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; --out must be a folder")
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < MIN_FREE_BYTES:
        raise InputError(f"{folder}: the disk is full ({free / 2**20:.0f} MB free)")


def earlier_settings(folder: Path) -> dict[str, Any] | None:
    """The settings of the last run that was started in a folder, finished or not."""
    for path in (folder / CHECKPOINT / SETTINGS, folder / SETTINGS):
        if path.is_file() and "versions" in (settings := read_json(path, keys=())):
            return settings
    return None


def is_finished(folder: Path) -> bool:
    """Whether the last run that was started in a folder came to its end."""
    return (folder / METRICS).is_file() and not (folder / CHECKPOINT / SETTINGS).exists()


def conflict(folder: Path, settings: dict[str, Any]) -> str | None:
    """Why the run in a folder cannot be taken for one with these settings, if it cannot."""
    earlier = earlier_settings(folder)
    same = {key: settings[key] for key in ("model", "params", "max_words", "checksum")}
    return "it holds no run" if earlier is None else difference(earlier, same)


def check_free(folder: Path, may_reuse: bool) -> None:
    """Refuse a folder in which this run would replace something that it was not told to."""
    if earlier_settings(folder) is None:
        for name in (SETTINGS, MODEL, CHECKPOINT, *RESULTS, storage.MANIFEST):
            if any((folder / name).glob("*")) or (folder / name).is_file():
                raise InputError(f"{folder}: holds a {name} that is not a run's; use another --out")
    elif not may_reuse:
        state = "an earlier run" if is_finished(folder) else "an unfinished run"
        advice = "" if is_finished(folder) else "--resume to carry on, "
        raise InputError(
            f"{folder}: holds {state}; pass {advice}--overwrite to replace it, or another --out"
        )


@contextmanager
def in_progress(folder: Path, settings: dict[str, Any], resume: bool) -> Iterator[Path]:
    """Mark a run as unfinished for as long as it is, and give the folder for its checkpoints."""
    work, is_new = folder / CHECKPOINT, not folder.exists()
    make_writable(folder)
    if work.exists() and not resume:
        shutil.rmtree(work)
    write_json(work / SETTINGS, settings)
    try:
        yield work / "state"
    except BaseException as error:
        if isinstance(error, OSError) and error.errno and not error.filename:
            error.filename = str(folder)  # a write to a full disk does not say where it went
        if any((work / "state").glob("*")):
            logger.info("The last finished epoch is kept in %s, for --resume.", folder)
        else:  # nothing to resume from, so nothing should stand in the way of the next try
            shutil.rmtree(work, ignore_errors=True)
            if is_new and not any(folder.iterdir()):
                folder.rmdir()
        raise
    (work / SETTINGS).unlink()
    shutil.rmtree(work)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give the place for a run's files. An earlier run's give way only once all are written."""
    if not (folder / SETTINGS).exists():
        yield folder
        return
    new = folder / CHECKPOINT / "new"
    shutil.rmtree(new, ignore_errors=True)
    try:
        yield new
        if storage.exists(new / MODEL):
            storage.move(new / MODEL, folder / MODEL)
        for name in (SETTINGS, *RESULTS):
            if (new / name).exists():
                (new / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    finally:
        shutil.rmtree(new, ignore_errors=True)
