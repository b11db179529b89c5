"""The one Unicode tokenizer, shared by word graphs and TF-IDF."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

import regex

from graphhc.errors import InputError

Text = str | Sequence[str]
"""A raw string, or tokens that are ready for use."""

Tokenizer = Callable[[str], Sequence[str]]

# Words in these scripts have no spaces between them, or (Korean) carry their particles with
# them. Each character is a token, and the edges of the word graph join them up again.
_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_UNSPACED = rf"[{_NO_SPACES}\p{{Hangul}}]"
_SOFT_HYPHEN = "\u00ad"  # invisible, inside the words of web pages and typeset text
_SYMBOLS = "$?!%#+"  # the ASCII marks that are tokens
_TOKEN = regex.compile(
    rf"{_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+|[\p{{So}}\p{{Sc}}]",
    regex.VERSION1,
)
# UTF-8 bytes, with a space for each ASCII character that is part of no token.
_SPACED = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in _SYMBOLS else 32 for b in range(256))
_MARK = r"[\P{ccc=0}\u0f73\u0f75\u0f81\uff9e\uff9f]"  # or what decomposes into one
_PILED_MARKS = regex.compile(rf"{_MARK}{{30}}(?={_MARK})")
_WORD = regex.compile(rf"[{_NO_SPACES}][\p{{M}}\p{{P}}]*|[^\s{_NO_SPACES}]+")


def normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Apply a Unicode normal form. Its time is quadratic in a run of marks, so runs end at 30."""
    if text.isascii():
        return text
    return unicodedata.normalize(form, _PILED_MARKS.sub("\\g<0>\u034f", text))


def tokenize(text: str) -> list[str]:
    """Split text into lower-case words, numbers, symbols and single CJK characters."""
    # ASCII is split by table, at several times the speed of the pattern.
    text = normalised("NFKC", text.replace(_SOFT_HYPHEN, "")).lower()
    text = text.encode(errors="replace").translate(_SPACED).decode()
    for symbol in _SYMBOLS:
        if symbol in text:
            text = text.replace(symbol, f" {symbol} ")
    if text.isascii():
        return text.split()
    return [t for run in text.split() for t in ((run,) if run.isascii() else _TOKEN.findall(run))]


def count_words(text: str) -> int:
    """Count the words that ``first_words`` would."""
    return len(_WORD.findall(text))


def first_words(text: Text, count: int | None) -> Text:
    """Cut a text after ``count`` words, if any. In unspaced scripts, a character is a word."""
    if not count:
        return text
    if not isinstance(text, str):
        return text[:count]
    last = next(islice(_WORD.finditer(text), count - 1, None), None)
    return text[: last.end()] if last else text


def tokens_of(texts: Iterable[Text], tokenizer: Tokenizer | None = None) -> Iterator[Sequence[str]]:
    """Yield each text's tokens. A text that is already a list of tokens passes unchanged."""
    if not callable(split := tokenizer or tokenize):
        raise InputError(f"tokenizer must be a function, not {tokenizer!r}")
    return (split(text) if isinstance(text, str) else text for text in texts)
