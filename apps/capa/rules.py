"""How a higher app rules the nonconformances that it opens. Register from its `steps` module.

origin_rules[Origin.OUT_OF_SPECIFICATION] = OriginRules(
    open_matters=lambda case: [Need(_("Finish the laboratory investigation."), _("Analyst"), investigation)]
)
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from apps.records.models import Listed, User


@dataclass(frozen=True)
class Need:
    """Something that must happen before a nonconformance can close."""

    text: Any
    who: Any
    """A person, or the name of a role."""
    record: Listed | None = None
    """Where it is done, if not on the nonconformance."""

    def __str__(self) -> str:
        return f"{self.record}: {self.text}" if self.record else str(self.text)


@dataclass(frozen=True)
class OriginRules:
    open_matters: Callable[[Nonconformance], Iterable[Need]] = lambda case: ()
    """Shown as needed next. While there is one, the case cannot close and no batch is decided "no impact"."""
    against_no_impact: Callable[[Nonconformance, Batch], Iterable[Any]] = lambda case, batch: ()
    """Further reasons why this batch cannot be decided "no impact", such as a confirmed failure."""
    authors: Callable[[Nonconformance], Iterable[User]] = lambda case: ()
    """Who else may not sign its closure or free its batches, such as the analyst of the result."""


origin_rules: dict[str, OriginRules] = {}


def rules_for(case: Nonconformance) -> OriginRules:
    return origin_rules.get(case.origin, OriginRules())
