"""What a caller may pass as texts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from graphhc.errors import InputError
from graphhc.labels import one_column
from graphhc.text.tokenizer import Text


def as_texts(texts: Any) -> list[Text]:
    """Check that each text is a string or a list of tokens."""
    texts = one_column(texts, "texts")
    if isinstance(texts, str):
        raise InputError("expected a list of texts, not one string; write [text]")
    if isinstance(texts, bytes | Mapping | set) or issparse(texts) or not np.iterable(texts):
        raise InputError(f"expected a list of texts, not {type(texts).__name__}")
    return [text if isinstance(text, str) else _tokens(text, row) for row, text in enumerate(texts)]


def _tokens(text: Any, row: int) -> list[str]:
    if isinstance(text, list | tuple | np.ndarray) and all(isinstance(x, str) for x in text):
        return list(text)
    raise InputError(
        f"row {row + 1}: a text must be a string or a list of tokens, not {text!r:.60}"
    )
