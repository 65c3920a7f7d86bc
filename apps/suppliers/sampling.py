"""What each lot's sample came to, and the switching that follows from it."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.sampling.switching import switch
from apps.suppliers.models import Receipt, Scheme, Severity, lock_open_lots, sampled_limits
from qms import sdk

Outcome = Receipt.Outcome
SWITCHED = sdk.Phrase("scheme.switched", _("%(scheme)s: inspection has switched. %(status)s."))


def lot_sizes(batch_ids: Collection[int]) -> dict[int, sdk.Lot]:
    receipts = Receipt.objects.filter(batch__in=batch_ids).values_list("batch", "units", "severity")
    return {pk: sdk.Lot(units, severity) for pk, units, severity in receipts if units}


def refuse_to_strand_plans(apps: Collection[str]) -> None:
    """Only this app records a lot's size, and without that no count could be judged."""
    if Receipt._meta.app_label not in apps:
        return
    current = sdk.Specification.objects.filter(~sdk.Specification.replaced(), status="approved")
    if limit := sampled_limits().filter(specification__in=current).first():
        text = _("%(specification)s has a sampling plan. Replace it with a version that has none first.")
        raise sdk.Refused(text % {"specification": limit.specification})


def note_counts(user: sdk.User, batch_ids: Collection[int]) -> None:
    """Bring these locked lots' outcomes up to date, then their schemes. History switches nothing."""
    receipts = list(
        Receipt.objects.filter(batch__in=batch_ids, batch__source_system="").select_related("batch")
    )
    limits = defaultdict(list)
    for limit in sampled_limits().filter(
        specification__in={each.batch.specification_id for each in receipts}
    ):
        limits[limit.specification_id].append(limit)
    counts = Q(card__batch__in=batch_ids, limit__rule=sdk.Limit.Rule.SAMPLING)
    reported = sdk.ReportableResult.objects.filter(counts).values_list(
        "card__batch", "limit", "verdict", "number"
    )
    judged = {(batch, limit): (verdict, number) for batch, limit, verdict, number in reported}
    # The first inspection decides, whatever a retest shows, unless it was invalidated.
    failures = sdk.Result.objects.filter(counts, verdict="fail", invalidations=None)
    failed = set(failures.values_list("card__batch", flat=True))
    changed = []
    for receipt in receipts:
        own = {
            limit: judged.get((receipt.batch_id, limit.pk))
            for limit in limits[receipt.batch.specification_id or 0]
        }
        outcome = Outcome.REJECTED if receipt.batch_id in failed else _outcome(receipt, own)
        if (outcome, any(own.values())) != (receipt.outcome, receipt.is_counted):
            if outcome != receipt.outcome and (outcome == Outcome.REJECTED or not receipt.inspected_at):
                receipt.inspected_at = timezone.now()
            receipt.outcome, receipt.is_counted = outcome, any(own.values())
            changed.append(receipt)
    Receipt.objects.bulk_update(changed, ["outcome", "is_counted", "inspected_at"], batch_size=500)
    for scheme in Scheme.objects.filter(pk__in={receipt.scheme_id for receipt in changed}).order_by("pk"):
        follow_lots(scheme)


def _outcome(receipt: Receipt, judged: dict[sdk.Limit, tuple[str, float | None] | None]) -> str:
    verdicts = {count[0] if count else "" for count in judged.values()}
    if verdicts != {"pass"} or not receipt.units:
        return Outcome.REJECTED if "fail" in verdicts else ""
    lot = sdk.Lot(receipt.units, receipt.severity)
    is_marginal = any(
        count and (count[1] or 0) > lot.plan_for(limit).accept for limit, count in judged.items()
    )
    return Outcome.MARGINAL if is_marginal else Outcome.ACCEPTED


def follow_lots(scheme: Scheme) -> Scheme:
    """Apply the switching rules. Lots that have no count yet take the new severity."""
    scheme.lock()
    inspected = scheme.receipts.exclude(outcome="").order_by("inspected_at", "pk")
    if scheme.started_at:
        inspected = inspected.filter(inspected_at__gt=scheme.started_at)
    before = scheme.status
    status, run = switch(scheme.started_as, inspected.values_list("severity", "outcome"))
    sdk.save(scheme, status=status, accepted_in_a_row=run)
    waiting = scheme.receipts.filter(
        is_counted=False, outcome="", batch__status="in_progress", batch__source_system=""
    )
    waiting = waiting.exclude(severity=scheme.severity)
    if status != before or waiting.exists():
        lock_open_lots(scheme.supplier_id, scheme.material_id)
        waiting.update(severity=scheme.severity)
    if status != before:
        news = SWITCHED % {"scheme": scheme, "status": scheme.get_status_display()}
        sdk.notify(sdk.User.holding(sdk.Role.ANALYST, sdk.Role.QA), [(scheme, news)])
    return scheme


def setting(severity: Severity) -> object:
    """Return the service of a step by which QA starts the count of lots afresh, at this severity."""

    @sdk.service()
    def set_severity(user: sdk.User, scheme: Scheme, *, reason: str) -> Scheme:
        return follow_lots(sdk.save(scheme, started_as=severity, started_at=timezone.now()))

    return set_severity
