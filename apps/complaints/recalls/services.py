"""What is done to a recall."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import date, datetime
from typing import Any

from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Consignee, Recall, RecalledBatch, RecallEntry, Shipment
from apps.complaints.names import RECALL_CHANGED
from apps.complaints.recalls.shipping import BatchFinder, Line, checked, units_of
from apps.complaints.recalls.tracing import Trace, family_of
from qms import sdk

NUMBERS, MOCK_NUMBERS = sdk.Series("RCL", _("Recalls")), sdk.Series("MOCK", _("Mock recalls"))
STARTED = sdk.Phrase("recall.was_started", _("%(recall)s is under way, for %(count)d batches: %(title)s"))
WITHDRAWN = sdk.Phrase("recall.withdrawn", _("Withdrawn as started in error"))
Kind = RecallEntry.Kind


@sdk.service()
def draft(user: sdk.User, *, origins: Sequence[sdk.Batch], on: date | None = None, **fields: Any) -> Recall:
    recall = Recall(**fields)
    sdk.save(recall, number=(MOCK_NUMBERS if recall.is_mock else NUMBERS).next(on)).origins.set(origins)
    return recall


@sdk.service()
def start(user: sdk.User, recall: Recall, *, at: datetime | None = None) -> Recall:
    return _take_in(user, recall, at)


@sdk.service()
def start_mock(user: sdk.User, recall: Recall, *, at: datetime | None = None) -> Recall:
    return _take_in(user, recall, at)


@sdk.service()
def widen(user: sdk.User, recall: Recall, *, origins: Sequence[sdk.Batch], reason: str) -> Recall:
    recall.origins.add(*origins)
    if not Trace(recall).left_out:
        raise sdk.Refused({"origins": _("Name a batch or a lot that is not in the recall yet.")})
    return _take_in(user, recall, recall.started_at)


def _take_in(user: sdk.User, recall: Recall, started_at: datetime | None) -> Recall:
    """Add what the genealogy now gives to the recall's batches, and hold them if it is a real one."""
    recall.edition += 1
    new = family_of(recall).exclude(recalled__recall=recall).values_list("pk", flat=True)
    sdk.insert_all(RecalledBatch(recall=recall, batch_id=pk, edition=recall.edition) for pk in new)
    _note_figures(recall, started_at=started_at or timezone.now())
    if not recall.is_mock:
        sdk.place_holds(
            user, [(batch, recall, f"{recall}: {recall.title}") for batch in recall.origins.all()]
        )
        news = STARTED % {"recall": recall, "count": recall.figures["batches"], "title": recall.title}
        sdk.notify(sdk.deciders().exclude(pk=user.pk), [(recall, news)])
    return recall


def _note_figures(recall: Recall, **fields: Any) -> None:
    if not (recall.is_mock and recall.started_at):
        recall.last_shipment = Shipment.objects.aggregate(last=Max("pk", default=0))["last"]
    vars(recall).update(fields)
    sdk.save(recall, figures=Trace(recall).figures())


def _since_the_start(recall: Recall, day: date) -> date:
    if checked(RecallEntry, "day", day) < (first := timezone.localdate(recall.started_at)):
        raise sdk.Refused({"day": _("The recall started only on %(day)s.") % {"day": first}})
    return day


@sdk.service()
def notify_consignees(
    user: sdk.User, recall: Recall, *, day: date, note: str, consignees: str = ""
) -> Recall:
    trace, codes = Trace(recall), {Consignee.code_for(code) for code in consignees.split(",")} - {""}
    named = dict(Consignee.objects.filter(code__in=codes, pk__in=trace.contacts).values_list("code", "pk"))
    if unknown := codes - named.keys():
        message = _("These got none of the batches: %(codes)s.") % {"codes": ", ".join(sorted(unknown))}
        raise sdk.Refused({"consignees": message})
    if not (told := sorted(named.values() or trace.unnotified)):
        raise sdk.Refused(
            {"consignees": _("All have had their notice. Name those who were sent a reminder.")}
        )
    common = {
        "kind": Kind.NOTIFIED,
        "day": _since_the_start(recall, day),
        "note": note,
        "edition": recall.edition,
    }
    sdk.insert_all(RecallEntry(recall=recall, consignee_id=pk, **common) for pk in told)
    return recall


@sdk.service()
def record_return(user: sdk.User, recall: Recall, **line: Any) -> Recall:
    add_entries(recall, [line])
    return recall


def add_entries(recall: Recall, lines: Sequence[Line], refusing: Callable[[int], Any] = nullcontext) -> int:
    """Store what consignees said or sent. More than was shipped is stored too, and shows as an excess."""
    find, entries = BatchFinder(lines), []
    units = units_of(recall.scope.filter(batch__in=find.ids()).values_list("batch", flat=True))
    consignees = Consignee.objects.in_bulk(
        {Consignee.code_for(line["consignee"]) for line in lines}, field_name="code"
    )
    for index, line in enumerate(lines):
        with refusing(index):
            if not (consignee := consignees.get(Consignee.code_for(line["consignee"]))):
                raise sdk.Refused({"consignee": _("There is no consignee with this code.")})
            entry = RecallEntry(recall=recall, consignee=consignee, kind=line["kind"], edition=recall.edition)
            entry.day, entry.note = (
                _since_the_start(recall, line["day"]),
                checked(RecallEntry, "note", line["note"] or ""),
            )
            has_quantity = line["kind"] not in (Kind.NOTIFIED, Kind.ANSWERED)
            if not has_quantity == bool(line["batch"]) == (line["quantity"] is not None):
                raise sdk.Refused(
                    {
                        "quantity": _(
                            "Give a batch and a quantity for what was returned, destroyed or used, and only then."
                        )
                    }
                )
            if has_quantity:
                entry.batch_id, entry.quantity = (
                    find(line),
                    checked(RecallEntry, "quantity", line["quantity"]),
                )
                entry.unit = units.get(entry.batch_id, "")
                if not entry.unit:
                    raise sdk.Refused(
                        {"batch": _("It is not in this recall, or no shipment of it is recorded.")}
                    )
                if (line.get("unit") or entry.unit).casefold() != entry.unit.casefold():
                    raise sdk.Refused(
                        {"unit": _("This batch is shipped in %(unit)s.") % {"unit": entry.unit}}
                    )
            entries.append(entry)
    return len(sdk.insert_all(entries))


@sdk.service()
def reconcile(
    user: sdk.User,
    recall: Recall,
    *,
    conclusion: str,
    authority: str = "",
    explanation: str = "",
    at: datetime | None = None,
) -> Recall:
    if not (authority or recall.is_mock):
        raise sdk.Refused({"authority": _("Say which authorities were told, or why none was.")})
    if not explanation and Trace(recall).has_gaps:
        raise sdk.Refused({"explanation": _("Not everything is accounted for. Explain it.")})
    texts = {"authority": authority, "explanation": explanation, "conclusion": conclusion}
    _note_figures(recall, concluded_by_id=user.pk, reconciled_at=at or timezone.now(), **texts)
    return recall


@sdk.service()
def ask_to_withdraw(user: sdk.User, recall: Recall, *, reason: str) -> Recall:
    return sdk.save(recall, concluded_by=user, conclusion=reason)


@sdk.service()
def withdraw(user: sdk.User, recall: Recall, *, reason: str, proof: sdk.Proof) -> Recall:
    sdk.lift_every_hold_of(user, recall, reason=reason, proof=proof)
    sdk.sign(user, sdk.save(recall, status=Recall.Status.WITHDRAWN), WITHDRAWN, proof, reason)
    return recall


@sdk.service()
def take_up_again(user: sdk.User, recall: Recall, *, reason: str) -> Recall:
    return sdk.save(recall, concluded_by=None, reconciled_at=None, conclusion="")


def announce(step: sdk.Step, user: sdk.User, record: Any, before: str) -> None:
    """Other systems may block stock when they hear of a recall, so they hear of no draft and no exercise."""
    is_real = isinstance(record, Recall) and record.started_at and not record.is_mock
    if is_real and (record.status != before or step.name == "widen"):
        sdk.publish(
            RECALL_CHANGED, [{"number": record.number, "status": record.status, "previous_status": before}]
        )
