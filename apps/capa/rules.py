"""What a higher app declares about the nonconformances that it opens."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db.models import Q

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from frame.records.models import User
from frame.registry import Hook
from frame.workflow.conditions import Obstacle


@dataclass(frozen=True)
class OriginRules(Hook):
    key: str
    """The origin of the cases that it rules."""
    open_matters: Callable[[Nonconformance], Iterable[Obstacle]] = lambda case: ()
    """Shown as needed next. While there is one, the case cannot close and no batch is freed."""
    against_no_impact: Callable[[Nonconformance, Batch], Iterable[object]] = lambda case, batch: ()
    """Further reasons why this batch cannot be freed, such as a confirmed failure."""
    authors: Callable[[Nonconformance], Iterable[User]] = lambda case: ()
    """Who else may not sign its closure or free its batches, such as the analyst of the result."""
    same_subject: Callable[[Nonconformance], Q] = lambda case: Q(product=case.product_id)
    """The reports that the system writes all read alike. Of those, only the ones that match can be its repeats."""


def has_rules(user: User) -> Q:
    return Q(origin__in=[each.key for each in OriginRules.all()])


def rules_for(case: Nonconformance) -> OriginRules:
    return OriginRules.find(case.origin) or OriginRules(case.origin)
