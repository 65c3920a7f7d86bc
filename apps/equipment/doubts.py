"""Putting results in doubt, and QA's word on each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.equipment.lapses import Lapse, Logbook
from apps.equipment.models import Doubt, Equipment, LogEntry
from qms import sdk

Status = Doubt.Status
MEANINGS = {
    Status.STANDS: sdk.Phrase("doubt.stands", _("The result stands, despite its equipment")),
    Status.VOID: sdk.Phrase("doubt.void", _("The result is void, because of its equipment")),
}
IN_DOUBT = sdk.Phrase(
    "equipment.in_doubt", _("%(equipment)s has put results in doubt: %(count)s. %(cause)s.")
)


def results_in(equipment: Equipment, lapse: Lapse) -> QuerySet[sdk.Result]:
    """Return those that still count, history included."""
    counting = equipment.results.filter(corrections=None, invalidations=None)
    counting = counting.exclude(assessments__kind="withdrawn").exclude(card__batch__status="cancelled")
    return counting.exclude(card__sample__status="cancelled").filter(
        lapse.overlaps("measured_at", "measured_at")
    )


def batches_to_hold(which: Q) -> list[sdk.Batch]:
    batches = sdk.Batch.objects.filter(which, source_system="").exclude(status__in=["rejected", "cancelled"])
    return list(batches.select_related("product").order_by("pk"))


def raise_doubts(user: sdk.User, equipment: Equipment, lapses: Iterable[Lapse]) -> None:
    """Give each live result of these times its doubt, unless it has it already. The equipment must be locked."""
    for lapse in lapses:
        own = Q(cause=lapse.cause, nonconformance=lapse.case_id)
        # A failed calibration also takes the equipment out of service. One doubt is enough for both.
        same = own if lapse.case_id else own | Q(cause=Doubt.Cause.FAILED, status=Status.OPEN)
        if lapse.cause == Doubt.Cause.OUT_OF_SERVICE:
            same |= Q(cause=Doubt.Cause.FAILED)
        known = Exists(Doubt.objects.filter(same, result=OuterRef("pk")))
        new = results_in(equipment, lapse).filter(~known, source_system="").order_by("pk")
        if not (found := dict(new.values_list("pk", "card__batch"))):
            continue
        batch_ids = set(filter(None, found.values()))
        sdk.Batch.lock_all(batch_ids)
        Doubt.objects.bulk_create(
            Doubt(
                equipment=equipment,
                result_id=pk,
                batch_id=batch,
                cause=lapse.cause,
                nonconformance_id=lapse.case_id,
            )
            for pk, batch in found.items()
        )
        news = IN_DOUBT % {
            "equipment": equipment,
            "count": len(found),
            "cause": Doubt.Cause(lapse.cause).label,
        }
        sdk.notify(sdk.step_named(Doubt, "stands").people(), [(equipment, news)])
        # A sample's result has no batch whose hold would flag what was issued on it.
        of_samples = sdk.Result.objects.filter(pk__in=[pk for pk, batch in found.items() if not batch])
        sdk.flag_resting_on(sdk.InspectionCard, set(of_samples.values_list("card", flat=True)), str(news))
        if lapse.case_id and (case := sdk.Nonconformance.objects.get(pk=lapse.case_id)).is_open:
            sdk.hold_batches(user, [(case, batch) for batch in batches_to_hold(Q(pk__in=batch_ids))])
        elif released := batches_to_hold(Q(pk__in=batch_ids, status="released")):
            sdk.place_holds(user, [(batch, batch, str(news)) for batch in released])


def doubt_new_results(user: sdk.User, used: Collection[tuple[str, datetime]]) -> None:
    """Take two queries for a request whose equipment was all in order."""
    if not sdk.active([REGISTER]):
        return
    times, entries = defaultdict(list), defaultdict(list)
    for code, moment in used:
        times[code].append(moment)
    # Under a shared lock, a calibration that fails just now either sees these results or is seen here.
    statement = "SELECT * FROM equipment_equipment WHERE code = ANY (%s) ORDER BY id FOR SHARE"
    named = list(Equipment.objects.raw(statement, [list(times)]))
    for entry in LogEntry.deciding().filter(equipment__in=named).defer("text"):
        entries[entry.equipment_id].append(entry)
    for equipment in named:
        lapses = Logbook(entries[equipment.pk]).lapses()
        raise_doubts(user, equipment, _reaching(lapses, times[equipment.code]))


def _reaching(lapses: Iterable[Lapse], times: list[datetime]) -> Iterator[Lapse]:
    for lapse in lapses:
        if first := min(filter(lapse.holds, times), default=None):
            yield lapse._replace(since=first)


REGISTER = sdk.EquipmentRegister(lambda: dict(Equipment.objects.values_list("code", "name")))


@sdk.service()
def let_stand(
    user: sdk.User, doubt: Doubt, *, reason: str, proof: sdk.Proof, also: Sequence[Doubt] = ()
) -> Doubt:
    _decide(user, doubt, also, Status.STANDS, reason, proof)
    return doubt


@sdk.service()
def void(user: sdk.User, doubt: Doubt, *, reason: str, proof: sdk.Proof, also: Sequence[Doubt] = ()) -> Doubt:
    """Void results leave their cards, which then need those tests again. A released batch is flagged."""
    doubts, by_card = _decide(user, doubt, also, Status.VOID, reason, proof), defaultdict(set)
    for each in doubts:
        by_card[each.result.card].add(each.result_id)
    why = _("Void: %(equipment)s, %(cause)s. %(reason)s") % {
        "equipment": doubt.equipment,
        "cause": doubt.get_cause_display().lower(),
        "reason": reason,
    }
    for card, ids in by_card.items():
        sdk.void_results(user, card, ids, why, proof)
    if not (doubt.nonconformance and doubt.nonconformance.is_open):
        released = batches_to_hold(Q(pk__in=[each.batch_id for each in doubts], status="released"))
        sdk.place_holds(user, [(batch, batch, why) for batch in released])
    else:  # One that the case had freed is held again.
        held = batches_to_hold(Q(pk__in=[each.batch_id for each in doubts]))
        sdk.hold_batches(user, [(doubt.nonconformance, batch) for batch in held])
    return doubt


def _decide(
    user: sdk.User, doubt: Doubt, also: Sequence[Doubt], status: Status, reason: str, proof: sdk.Proof
) -> list[Doubt]:
    ids = {each.pk for each in also}
    others = list(doubt.alike.filter(pk__in=ids).select_related("result__card"))
    if len(others) < len(ids):
        raise sdk.Refused({"also": _("Choose among the open results of the same equipment and cause.")})
    if not reason.strip():
        raise sdk.Refused({"reason": _("This field is required.")})
    doubts = [doubt, *others]
    sdk.refuse_own_work(user, *sdk.authors_of(sdk.Result.objects.filter(doubts__in=doubts)))
    Doubt.objects.filter(pk__in=[doubt.pk, *ids]).update(status=status, reason=reason, decided_by=user)
    doubt.refresh_from_db()
    sdk.sign_all(user, doubts, MEANINGS[status], proof, reason)
    return doubts


def _open_matters(case: sdk.Nonconformance) -> Iterator[sdk.Obstacle]:
    waiting = Doubt.still_open().filter(nonconformance=case)
    if first := waiting.first():
        text = _("Sign each result as standing or void. Left: %(count)d.") % {"count": waiting.count()}
        yield sdk.Obstacle(text, first, sdk.Role.QA.label)


def _against_no_impact(case: sdk.Nonconformance, batch: sdk.Batch) -> Iterator[str]:
    """A batch that is not released yet is kept back by its card."""
    voided = Doubt.objects.filter(
        nonconformance=case, batch=batch, batch__status="released", status=Status.VOID
    )
    for card in (
        sdk.InspectionCard.objects.filter(results__doubts__in=voided).exclude(status="reviewed").distinct()
    ):
        yield _("%(card)s has lost a void result. Repeat the test, and review the card again.") % {
            "card": card
        }


ORIGIN = sdk.CaseOrigin("failed_calibration", _("Failed calibration"))
CASE_RULES = sdk.OriginRules(
    ORIGIN.key,
    _open_matters,
    _against_no_impact,
    lambda case: [entry.recorded_by for entry in LogEntry.objects.filter(nonconformance=case)],
)
