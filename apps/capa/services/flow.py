"""From the assessment to the end of the investigation, and back."""

from collections.abc import Sequence
from datetime import date

from django.utils.translation import gettext_lazy as _

from apps.capa.models import ListEntry, Nonconformance
from apps.capa.models.advice import Target
from apps.capa.services.batches import hold_batches, query_other_products
from apps.capa.services.changes import change, require_text, rewritten
from apps.capa.services.risk import rate, score
from apps.capa.services.signers import LAST_SIGNER, leaves_a_signer
from apps.capa.services.suggestions import queue_suggestions, record_outcomes
from apps.products.models import Batch
from frame.assignments.owners import assign, can_own
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import service
from frame.records.models import User
from frame.records.refusals import Refused

Status = Nonconformance.Status
SENT_BACK = Phrase("nonconformance.sent_back", _("%(case)s was sent back: %(reason)s"))


@service()
def assess(
    user: User,
    case: Nonconformance,
    *,
    category: ListEntry,
    risk: str,
    assessment: str = "",
    severity: int | None = None,
    probability: int | None = None,
    detectability: int | None = None,
    owner: User | None = None,
    batches: Sequence[Batch] = (),
    other_products: bool = False,
    reason: str = "",
    on: date | None = None,
) -> Nonconformance:
    """Assess it, or assess it again with a reason. Without an owner, the assessor takes it.

    A risk lower than major or critical is only proposed, and awaits a second signature.
    """
    require_text(risk=risk, **{"reason": reason} if case.risk else {})
    scoring = score(risk, assessment, [severity, probability, detectability])
    query_other_products(case, batches, other_products)
    present = case.owner if can_own(Nonconformance, case.owner) else None
    assign(user, case, owner or present or user)
    hold_batches(user, [(case, batch) for batch in batches])
    status = Status.ASSESSED if case.status == Status.REPORTED else case.status
    rate(user, case, risk, {"assessment": assessment, "scoring": scoring}, reason, on)
    change(case, status=status, category=category)
    record_outcomes(user, case, [Target.CATEGORY, Target.RISK], on)
    queue_suggestions([case])
    return case


@service()
def investigate(
    user: User,
    case: Nonconformance,
    *,
    root_causes: Sequence[ListEntry] = (),
    on: date | None = None,
    **findings: str,
) -> Nonconformance:
    """Record the findings so far. They need be complete only when the investigation is concluded."""
    has_other_causes = set(root_causes) != set(case.root_causes.all())
    changed = rewritten(case, findings)
    if changed or has_other_causes:
        if not leaves_a_signer(case, user):
            raise Refused(LAST_SIGNER)
        case.root_causes.set(root_causes)
        changed["investigated_by"] = user
    change(case, status=Status.INVESTIGATING, **changed)
    if has_other_causes:
        record_outcomes(user, case, [Target.ROOT_CAUSE], on)
        queue_suggestions([case])
    return case


@service()
def conclude_investigation(user: User, case: Nonconformance) -> Nonconformance:
    return case


@service()
def send_back(user: User, case: Nonconformance, *, reason: str) -> Nonconformance:
    require_text(reason=reason)
    if case.owner and case.owner != user:
        notify([case.owner], [(case, SENT_BACK % {"case": case, "reason": reason})])
    return change(case, no_action_reason="")
