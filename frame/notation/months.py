"""The names of months and weekdays in the languages of Europe and beyond, from Babel's copy of the CLDR."""

import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

LANGUAGES = (
    *(
        "de",
        "de_AT",
        "fr",
        "es",
        "it",
        "pt",
        "nl",
        "da",
        "sv",
        "nb",
        "fi",
        "is",
        "pl",
        "cs",
        "sk",
        "sl",
        "hr",
    ),
    *("sr_Latn", "sr", "hu", "ro", "bg", "ru", "uk", "el", "tr", "et", "lv", "lt", "ca", "id", "ms"),
)
WEEKDAY = 0


def _bare(word: str) -> str:
    """Without case, points and accents, which exports often drop."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", word.casefold())))


@cache
def _names(languages: tuple[str, ...]) -> dict[str, set[int]]:
    from babel import Locale  # Most files write their months as numbers.

    names = defaultdict(set, {"mrz": {3}})  # Windows abbreviates März in its own way.
    for locale in map(Locale.parse, languages):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for month, name in locale.months[context][width].items():
                    names[_bare(name.split()[-1])].add(month)
                for name in locale.days[context][width].values():
                    names[_bare(name)].add(WEEKDAY)
    return names


@lru_cache(maxsize=1024)
def meanings_of(word: str) -> frozenset[int]:
    """Return each month that a word may name, and `WEEKDAY` if it may be one. English goes first."""
    word = _bare(word)
    for languages in (("en",), LANGUAGES):
        names = _names(languages)
        begun = (meanings for name, meanings in names.items() if len(word) > 2 and name.startswith(word))
        if found := names.get(word, set()) | (
            set() if names.get(word, {WEEKDAY}) - {WEEKDAY} else set().union(*begun)
        ):
            return frozenset(found)
    return frozenset()
