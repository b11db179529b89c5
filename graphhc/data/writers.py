"""Stream predictions to JSON Lines or a table, in a form that reads back as input."""

import csv
import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from graphhc.data.cells import format_cell, guard
from graphhc.data.records import Record
from graphhc.data.streams import NOT_TEXT, ending, writing
from graphhc.errors import InputError

logger = logging.getLogger(__name__)

Prediction = tuple[Record, Sequence[Any], Sequence[float]]
"""An input record, its predicted labels, and a score for each label."""

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_COLUMNS = ["text", "labels", "scores"]
# JSON allows these raw, but many readers would start a new line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write_predictions(
    rows: Iterable[Prediction], out: str | Path | None = None, format: str | None = None
) -> int:
    """Write each prediction as it arrives, and return their number.

    Args:
        out: A file, which appears only once it is complete; None or ``-`` is standard output.
        format: ``jsonl``, ``csv`` or ``tsv``; None goes by the file's ending, else JSON Lines.
    """
    if format not in (None, "jsonl", *_DELIMITERS):
        raise InputError(f"cannot write the format {format!r}; choose from jsonl, csv, tsv")
    if out and not format and ending(out) in NOT_TEXT:
        raise InputError(f"{out}: cannot write this kind of file; end it in .csv, .tsv or .jsonl")
    delimiter = _DELIMITERS.get(format or ending(out or "-").lstrip("."))
    with _standard_output() if out in (None, "-", Path("-")) else writing(Path(str(out))) as file:
        return _write_table(rows, file, delimiter) if delimiter else _write_json(rows, file)


def _write_json(rows: Iterable[Prediction], file: IO[str]) -> int:
    count = 0
    for record, labels, scores in rows:
        fields: dict[str, Any] = {} if record.id is None else {"id": record.id}
        fields.update(text=record.text, labels=labels, scores=[round(float(s), 4) for s in scores])
        file.write(json.dumps(fields, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")
        count += 1
    return count


def _write_table(rows: Iterable[Prediction], file: IO[str], delimiter: str) -> int:
    # Quotes keep a cell whole where a spreadsheet also splits at semicolons.
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    count, has_ids, lost_ids = 0, False, 0
    for record, labels, scores in rows:
        if count == 0:
            has_ids = record.id is not None
            file.write(delimiter.join(["id"] * has_ids + _COLUMNS) + "\r\n")
        text = record.text if isinstance(record.text, str) else " ".join(record.text)
        cells = ["" if record.id is None else str(record.id)] if has_ids else []
        cells += [text, format_cell(labels), " | ".join(f"{score:.4f}" for score in scores)]
        writer.writerow(map(guard, cells))
        lost_ids += not has_ids and record.id is not None
        count += 1
    if count == 0:
        file.write(delimiter.join(_COLUMNS) + "\r\n")
    if lost_ids:
        logger.warning("%d id(s) are not in the table, as its first row had none", lost_ids)
    return count


@contextmanager
def _standard_output() -> Iterator[IO[str]]:
    """Standard output in UTF-8, whatever the locale."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    yield sys.stdout
    sys.stdout.flush()
