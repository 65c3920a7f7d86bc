"""Text that is stored as a code and its values, and worded when someone reads it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.text import format_lazy

from frame.registry import Choice


class Phrase(Choice):
    """A signature's meaning or a notice's sentence. Begin its key with the record type, as in `audit.closed`."""

    def __str__(self) -> str:
        return str(self.label)

    def __mod__(self, values: dict[str, Any]) -> "Message":
        """Fill in the `%(name)s` places. Numbers stay numbers, and anything else is kept as its text."""
        kept = {
            name: value if isinstance(value, int | float) else str(value) for name, value in values.items()
        }
        return Message(self, kept)


@dataclass(frozen=True)
class Message:
    phrase: Phrase
    values: dict[str, Any]

    def __str__(self) -> str:
        return str(self.phrase) % self.values


def outcomes(key: str, meaning: Any, choices: Iterable[tuple[str, Any]]) -> dict[str, Phrase]:
    """Make a phrase for each way that a signed step can go, as in “Verdict: Effective”."""
    return {
        value: Phrase(f"{key}.{value}", format_lazy("{}: {}", meaning, label)) for value, label in choices
    }
