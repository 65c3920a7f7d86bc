"""Links between cases, which a person confirms."""

from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance, RelatedCase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused


@service()
def link_case(user: User, case: Nonconformance, *, other: Nonconformance, kind: str) -> Nonconformance:
    """Link two cases. Whichever was reported later is the recurrence or the duplicate."""
    earlier, later = sorted([case, other], key=lambda each: (each.reported_at, each.pk))
    save(RelatedCase(nonconformance=later, other=earlier, kind=kind, confirmed_by=user))
    return case


@service()
def unlink_case(user: User, case: Nonconformance, *, other: Nonconformance, reason: str) -> Nonconformance:
    if other == case or not (RelatedCase.of(case) & RelatedCase.of(other)).delete()[0]:
        raise Refused({"other": _("These two are not linked.")})
    return case
