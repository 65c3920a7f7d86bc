"""From the assessment to the end of the investigation, and back."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.utils.translation import gettext as _

from apps.capa.models import ListEntry, Nonconformance
from apps.capa.models.advice import Target
from apps.capa.models.nonconformance import STAGES
from apps.capa.services.batches import INVESTIGATORS, hold_batches, query_other_products
from apps.capa.services.changes import (
    assign,
    change,
    require_open,
    require_status,
    require_text,
    require_worker,
)
from apps.capa.services.risk import rate
from apps.capa.services.signers import leave_a_signer
from apps.capa.services.suggestions import queue_suggestions, record_outcomes
from apps.products.models import Batch
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import service
from apps.records.services.outgoing import notify

Status = Nonconformance.Status


@service(Role.QA)
def assess(
    user: User,
    case: Nonconformance,
    *,
    category: ListEntry,
    risk: str,
    assessment: str = "",
    owner: User | None = None,
    batches: Sequence[Batch] = (),
    other_products: bool = False,
    reason: str = "",
    on: date | None = None,
) -> Nonconformance:
    """Assess it, or assess it again with a reason. Without an owner, the assessor takes it.

    A risk lower than major or critical is only proposed, and awaits a second signature.
    """
    require_open(case)
    require_text(risk=risk, **{"reason": reason} if case.risk else {})
    query_other_products(case, batches, other_products)
    assign(user, case, owner or (case.owner if case.owner and case.owner.is_staff else user))
    hold_batches(user, [(case, batch) for batch in batches])
    status = Status.ASSESSED if case.status == Status.REPORTED else case.status
    rate(user, case, risk, reason, on)
    change(case, status=status, category=category, assessment=assessment)
    record_outcomes(user, case, [Target.CATEGORY, Target.RISK], on)
    queue_suggestions([case])
    return case


@service(*INVESTIGATORS)
def investigate(
    user: User,
    case: Nonconformance,
    *,
    root_causes: Sequence[ListEntry] = (),
    on: date | None = None,
    **findings: str,
) -> Nonconformance:
    """Record the findings so far. They need be complete only when the investigation is concluded."""
    require_worker(case, user)
    require_status(case, Status.ASSESSED, Status.INVESTIGATING)
    has_other_causes = set(root_causes) != set(case.root_causes.all())
    # A browser ends lines in its own way and drops outer spaces. That is no change, and makes nobody an author.
    rewritten: dict[str, Any] = {
        name: text
        for name, text in findings.items()
        if text.strip().splitlines() != getattr(case, name).strip().splitlines()
    }
    if rewritten or has_other_causes:
        leave_a_signer(user, case)
        case.root_causes.set(root_causes)
        rewritten["investigated_by"] = user
    change(case, status=Status.INVESTIGATING, **rewritten)
    if has_other_causes:
        record_outcomes(user, case, [Target.ROOT_CAUSE], on)
        queue_suggestions([case])
    return case


def gaps_in_investigation(case: Nonconformance) -> list[Any]:
    causes = list(case.root_causes.all())
    gaps = {
        _("Name at least one root cause."): not causes,
        _("Record the evidence."): not case.evidence.strip(),
        _("Record the effect on other batches."): not case.other_batches.strip(),
        _("Human error needs a note on why process and system causes were ruled out."): (
            any(cause.is_human_error for cause in causes) and not case.human_error_note.strip()
        ),
    }
    return [text for text, is_missing in gaps.items() if is_missing]


@service(*INVESTIGATORS)
def conclude_investigation(user: User, case: Nonconformance) -> Nonconformance:
    require_worker(case, user)
    require_status(case, Status.INVESTIGATING)
    if gaps := gaps_in_investigation(case):
        raise Refused([_("The investigation is not complete."), *gaps])
    return change(case, status=Status.ACTIONS)


@service(Role.QA)
def send_back(user: User, case: Nonconformance, *, reason: str) -> Nonconformance:
    """Go one step back. What was written stays, to be improved."""
    require_status(case, *STAGES[1:])
    require_text(reason=reason)
    change(case, status=STAGES[STAGES.index(case.status) - 1])
    if case.owner and case.owner != user:
        notify(
            [case.owner], [(case, _("%(case)s was sent back: %(reason)s") % {"case": case, "reason": reason})]
        )
    return case
