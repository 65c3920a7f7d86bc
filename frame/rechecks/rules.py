"""How an app says which signed records break one of its new rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from frame.registry import Hook


@dataclass(frozen=True)
class Recheck(Hook):
    """Runs once at each site, after the upgrade that brings it. It reads, and changes nothing."""

    key: str
    """Stored for good. Give it a new one to have every site check again."""
    rule: Any
    """The rule, as one sentence."""
    model: Any
    records: Callable[[], QuerySet[Any]]
    """The records that it applies to. Those last signed after the upgrade are left out."""
    breaches: Callable[[Any], Iterable[Any]]
    """Says in words how one record breaks the rule, if it does."""
