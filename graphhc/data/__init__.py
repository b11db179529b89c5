"""Users' files and named benchmarks. Names load on first use, so that reading imports little."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphhc.data.benchmarks import DATASETS as DATASETS
    from graphhc.data.benchmarks import load_dataset as load_dataset
    from graphhc.data.cells import format_label as format_label
    from graphhc.data.cells import guard as guard
    from graphhc.data.files import load_files as load_files
    from graphhc.data.hierarchy_files import read_hierarchy as read_hierarchy
    from graphhc.data.options import FORMATS as FORMATS
    from graphhc.data.options import ReadOptions as ReadOptions
    from graphhc.data.readers import read_records as read_records
    from graphhc.data.records import Dataset as Dataset
    from graphhc.data.records import Record as Record
    from graphhc.data.splits import folds as folds
    from graphhc.data.writers import write_predictions as write_predictions

_MODULES = {
    "DATASETS": "benchmarks",
    "FORMATS": "options",
    "Dataset": "records",
    "ReadOptions": "options",
    "Record": "records",
    "folds": "splits",
    "format_label": "cells",
    "guard": "cells",
    "load_dataset": "benchmarks",
    "load_files": "files",
    "read_hierarchy": "hierarchy_files",
    "read_records": "readers",
    "write_predictions": "writers",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
