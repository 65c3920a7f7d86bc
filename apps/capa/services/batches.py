"""Linking batches to a nonconformance, and QA's decision on each."""

from collections.abc import Iterable, Sequence
from datetime import date

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import AffectedBatch, Nonconformance
from apps.capa.models.nonconformance import SERIOUS, severity
from apps.capa.rules import rules_for
from apps.capa.services.changes import change, require_text
from apps.products.models import Batch, Hold
from apps.products.services.holds import lift_holds_of, place_holds
from frame.phrases import outcomes
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.signing import Proof, refuse_own_work, sign
from frame.workflow.steps import step_named

Decision = AffectedBatch.Decision
DECIDED = _("Decision on an affected batch")
MEANINGS = outcomes("affected_batch", DECIDED, Decision.choices)


def hold_batches(user: User, pairs: Iterable[tuple[Nonconformance, Batch]]) -> None:
    """Link and hold each (open case, batch), again if it was freed before. Call it inside a service."""
    pairs = list(dict.fromkeys(pairs))
    place_holds(user, [(batch, case, f"{case}: {case.title}") for case, batch in pairs])
    links = [AffectedBatch(nonconformance=case, batch=batch) for case, batch in pairs]
    AffectedBatch.objects.bulk_create(links, ignore_conflicts=True)
    for case, batch in pairs:
        if case.is_history:  # It may have brought this link along, without a hold. Now the link awaits QA.
            case.affected.filter(batch=batch, decision="").update(is_imported=False)


def move_holds(user: User, case: Nonconformance, original: Nonconformance, batches: list[Batch]) -> None:
    """Make `original` the cause of a duplicate's standing holds, so that no batch is free for a moment."""
    holds = Hold.of(case).filter(lifted_at=None)
    holds.update(record_id=original.pk, reason=f"{original}: {original.title}")
    hold_batches(user, [(original, batch) for batch in batches])
    change(original)


def query_other_products(case: Nonconformance, batches: Iterable[Batch], is_confirmed: bool) -> None:
    """A batch of another product than the case's is usually a mistyped number."""
    others = [batch for batch in batches if case.product_id and batch.product_id != case.product_id]
    if others and not is_confirmed:
        message = _(
            "This case is about %(product)s, and these batches are not: %(batches)s. Confirm or correct them."
        )
        named = ", ".join(batch.code for batch in others)
        raise Refused({"other_products": message % {"product": case.product, "batches": named}})


@service()
def link_batches(
    user: User, case: Nonconformance, *, batches: Sequence[Batch], other_products: bool = False
) -> Nonconformance:
    query_other_products(case, batches, other_products)
    hold_batches(user, [(case, batch) for batch in batches])
    return change(case)


@service()
def decide_batch(
    user: User, link: AffectedBatch, *, decision: str, reason: str, proof: Proof, on: date | None = None
) -> Nonconformance:
    """Free the batch from this nonconformance, or reject it. Actions may still be open."""
    case = link.nonconformance
    require_text(reason=reason)
    if decision in (Decision.NO_IMPACT, Decision.IN_ERROR):
        _require_grounds_to_free(user, link, decision)
    elif decision != Decision.REJECT:
        raise Refused({"decision": _("Decide “no impact”, “reject” or “linked in error”.")})
    elif link.batch.status != Batch.Status.REJECTED:
        step_named(Batch, "reject").service(user, link.batch, reason=f"{case}: {reason}", proof=proof, on=on)
    record_decision(user, link, decision, reason, proof, on)
    if decision == Decision.IN_ERROR:
        step_named(AffectedBatch, "decide").announce(
            user, link, Decision.IN_ERROR.label, reason, case.reporters
        )
    return case


def _require_grounds_to_free(user: User, link: AffectedBatch, decision: str) -> None:
    """Rejecting a batch is always safe. Freeing one from a failure or a serious case takes two people."""
    if decision == Decision.IN_ERROR and link.batch.status == Batch.Status.CANCELLED:
        return  # It was never made, so it can be neither released nor rejected.
    case = link.nonconformance
    rules = rules_for(case)
    refuse_own_work(user, *rules.authors(case))
    objections = [*rules.open_matters(case), *rules.against_no_impact(case, link.batch)]
    if decision == Decision.NO_IMPACT and not severity(case.risk):
        objections.append(_("Assess the case and settle its risk first."))
    if case.origin == Nonconformance.Origin.OUT_OF_SPECIFICATION or past.standing_risk(case) in SERIOUS:
        investigators = past.investigators(case)
        refuse_own_work(user, *investigators)
        if not (investigators and case.evidence.strip()):
            objections.append(_("Someone else must first record the investigation's evidence."))
    if objections:
        refusal = _("“%(decision)s” cannot be signed.") % {"decision": Decision(decision).label}
        raise Refused([refusal, *map(str, objections)])


def record_decision(
    user: User, link: AffectedBatch, decision: str, reason: str, proof: Proof, on: date | None
) -> None:
    save(link, decision=decision, reason=reason, decided_by=user, decided_on=on or timezone.localdate())
    lift_holds_of(user, link.batch, cause=link.nonconformance, reason=reason, proof=proof)
    sign(user, link, MEANINGS[decision], proof, reason)
