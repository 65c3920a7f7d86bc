"""A card's authors as short texts, stored on it, so that a queue need not read each card's results."""

from collections.abc import Iterable
from functools import lru_cache

from apps.inspections.models import InspectionCard
from apps.inspections.worksheets.entries import REVIEWED, Entry
from frame.records.models import User

NAMES = ("username", "full_name", "email")
ENTERED, WITHDREW = "ENTERED ", "WITHDREW "
"""An account's id follows. Any other mark is an analyst's name, which `comparable` leaves no capitals in."""


@lru_cache(maxsize=20_000)
def comparable(name: str) -> str:
    return " ".join(sorted(name.casefold().replace(",", " ").split()))


def names_of(user: User) -> set[str]:
    return {comparable(getattr(user, name)) for name in NAMES} - {""}


def marks_of_user(user: User) -> list[str]:
    return [f"{ENTERED}{user.pk}", f"{WITHDREW}{user.pk}", *sorted(names_of(user))]


def marks_of_card(card: InspectionCard, entries: Iterable[Entry] = ()) -> list[str]:
    """Mark the authors of the entries that no review has covered. Whoever withdrew a result in doubt stays marked."""
    reviewed = card.reviewed_through_id or 0
    new = {
        (entry.sender_id, entry.analyst)
        for entry in entries
        if not (entry.is_calculated or 0 < entry.id <= reviewed or REVIEWED in entry.assessments)
    }
    marks = {mark for sender, name in new for mark in (f"{ENTERED}{sender}", comparable(name)) if mark}
    return sorted(marks.union(mark for mark in card.author_marks if mark.startswith(WITHDREW)))
