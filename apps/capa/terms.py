"""Text as search terms. Postgres's own parser cannot split scripts that are written without spaces."""

import re
import unicodedata
from collections.abc import Iterable

# Thai, Lao, Myanmar, Khmer, kana, Chinese characters and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
# `\w` leaves out the vowel signs of Indic scripts.
_RUNS = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ACCENTS = re.compile("[\u0300-\u036f]")
MAX_TERM = 40


def terms_of(text: str) -> list[str]:
    """Return the distinct words of `text`, without case or accents. An unspaced run gives each character with
    the one after it, so that any part of the run is found by the beginnings of terms."""
    folded = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    terms: list[str] = []
    for run, word in _RUNS.findall(folded):
        terms += [run[at : at + 2] for at in range(len(run))] if run else [word[:MAX_TERM]]
    return list(dict.fromkeys(terms))


def as_vector(texts: Iterable[object]) -> str:
    """Return a `tsvector` literal. A term holds no quote or backslash."""
    return " ".join(f"'{term}'" for term in terms_of(" ".join(str(text) for text in texts if text)))


def as_query(terms: Iterable[str], operator: str, shortest_prefix: int = 1) -> str:
    """Return a `tsquery` literal. A term of at least `shortest_prefix` characters also matches longer ones."""
    return f" {operator} ".join(f"'{term}'" + ":*" * (len(term) >= shortest_prefix) for term in terms)
