"""A site's own words for the main things. They replace ours in the product's text, never in what people typed."""

import gettext
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache

from django.conf import settings
from django.utils.translation import trans_real

from frame.registry import Choice
from frame.site.current import site

Words = tuple[tuple[str, str, str], ...]
_in_use: ContextVar[Words] = ContextVar("words", default=())


@dataclass(frozen=True)
class Term(Choice):
    """A word that a site may replace. `key` is our singular, and `label` our plural."""

    except_in: tuple[str, ...] = ()
    """Phrases in which the word means something else."""


@contextmanager
def site_words() -> Iterator[None]:
    """Word all translatable text in the site's terms."""
    _join_translations()
    reset = _in_use.set(site().words)
    try:
        yield
    finally:
        _in_use.reset(reset)


class _Rewording(gettext.NullTranslations):
    """Sees a message before its places are filled in."""

    def gettext(self, message: str) -> str:
        return _reworded(message, words) if (words := _in_use.get()) else message

    def ngettext(self, singular: str, plural: str, count: int) -> str:
        return self.gettext(singular if count == 1 else plural)


@cache
def _join_translations() -> None:
    trans_real.translation(settings.LANGUAGE_CODE).add_fallback(_Rewording())


@lru_cache(maxsize=5000)
def _reworded(message: str, words: Words) -> str:
    theirs: dict[str, str] = {}
    kept = [r"%\(\w+\)", r"\{\w+\}", r"`[^`]*`"]
    for key, singular, plural in words:
        if term := Term.find(key):
            theirs |= {key: singular, term.label: plural}
            kept += map(re.escape, term.except_in)
    if not theirs:
        return message

    def replace(match: re.Match[str]) -> str:
        if not (ours := match["word"]):
            return match[0]
        word = theirs[ours.lower()]
        if article := match["article"]:
            return f"{article[0]}{'n' if _starts_with_a_vowel_sound(word) else ''} {word}"
        return word[0].upper() + word[1:] if ours[0].isupper() else word

    ours = "|".join(map(re.escape, sorted(theirs, key=len, reverse=True)))
    pattern = rf"(?:\ban? )?(?:{'|'.join(kept)})|\b(?:(?P<article>an?) )?(?P<word>{ours})\b"
    return re.sub(pattern, replace, message, flags=re.IGNORECASE)


def _starts_with_a_vowel_sound(word: str) -> bool:
    is_spelled_out = word.isupper() and len(word) <= 3  # "an NC", but "a CAPA".
    return word[0].upper() in ("AEFHILMNORSX" if is_spelled_out else "AEIO")
