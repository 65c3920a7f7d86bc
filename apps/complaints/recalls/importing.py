"""Importing shipments, what came back in a recall, and another system's recalls."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, time
from itertools import chain
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Recall, RecalledBatch, RecallEntry, Shipment
from apps.complaints.names import QA
from apps.complaints.recalls.services import add_entries
from apps.complaints.recalls.shipping import Intake
from apps.complaints.recalls.workflows import SENDERS
from qms import sdk
from qms.sdk import Column, Type

SHIPMENTS = sdk.Count("shipments.added", _("shipments added"))
REPEATED = sdk.Count("shipments.repeated", _("shipments that were recorded already"))
CONSIGNEES = sdk.Count("shipments.consignees_added", _("consignees added"))
ENTRIES = sdk.Count("recalls.entries_added", _("notices and returns added"))
RECALLS = sdk.Count("recalls.added", _("recalls added"))
PRODUCT = Column(
    "product", aliases=["product code", "material"], help=_("Its code, where products share batch numbers.")
)
CONSIGNEE = Column(
    "consignee", aliases=["customer", "customer code", "ship to"], required=True, help=_("Its code.")
)


def _refusing(job: sdk.Job, rows: list[sdk.Row]) -> Callable[[int], Any]:
    return lambda index: job.refusing(rows[index].line)


def load_shipments(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    sdk.step_named(Shipment, "add").require(job.user)
    intake = Intake(job.history_from)
    for rows in chunks:
        stated = {unit for unit in job.units["quantity"] if unit}
        for row in rows:
            if {unit.casefold() for unit in stated} - {row.values["unit"].casefold()}:
                job.refuse(row.line, "quantity", _("Its unit differs from the one in the column of units."))
        intake.take([row.values for row in rows], _refusing(job, rows))
    intake.tell_qa()
    for count, number in (
        (SHIPMENTS, intake.added),
        (REPEATED, intake.repeated),
        (CONSIGNEES, intake.new_consignees),
    ):
        job.count(count, number)


def load_entries(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    if job.is_history:
        raise sdk.Refused(_("These belong to a recall that is under way here, so they cannot be history."))
    step = sdk.step_named(Recall, "record-return")
    step.require(job.user)
    by_recall = defaultdict(list)
    for row in chain.from_iterable(chunks):
        with job.refusing(row.line):
            row.values["kind"] = sdk.choice_named(RecallEntry.Kind, row.values["kind"] or "returned", "kind")
            if row.values["kind"] == RecallEntry.Kind.NOTIFIED:
                raise sdk.Refused({"kind": _("Record notices on the recall's page.")})
            by_recall[row.values["recall"].upper()].append(row)
    for number, rows in sorted(by_recall.items()):
        with job.refusing(rows[0].line, "recall"):
            if not (recall := Recall.objects.filter(number=number).first()):
                raise sdk.Refused(_("There is no such recall."))
            recall.lock()
            if refusal := step.refusal(job.user, recall):
                raise refusal
            job.count(ENTRIES, add_entries(recall, [row.values for row in rows], _refusing(job, rows)))


def load_recalls(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    if not job.is_history:
        raise sdk.Refused(_("Recalls come from a file only as history. Name the system that they are from."))
    for line, values, _further in chain.from_iterable(chunks):
        with job.refusing(line, "batches"):
            if not values["started_on"] <= values["closed_on"] <= timezone.localdate():
                raise sdk.Refused({"closed_on": _("It must lie between the start and today.")})
            batches = sdk.find_batches(name.strip() for name in values["batches"].split("|"))
            started_at, reconciled_at = (
                timezone.make_aware(datetime.combine(values[name], time()))
                for name in ("started_on", "closed_on")
            )
            recall = sdk.save(
                Recall(number=sdk.as_stored(values["number"]), status=Recall.Status.CLOSED, edition=1),
                hazard=sdk.choice_named(Recall.Hazard, values["hazard"], "hazard")
                if values["hazard"]
                else "",
                started_at=started_at,
                reconciled_at=reconciled_at,
                source_system=job.history_from,
                **{name: values[name] or "" for name in ("title", "grounds", "conclusion")},
            )
            recall.origins.set(batches)
            sdk.insert_all(RecalledBatch(recall=recall, batch=batch, edition=1) for batch in batches)
            job.count(RECALLS)


KINDS = [
    sdk.Kind(
        "shipments",
        _("Shipments"),
        SENDERS,
        [
            Column("reference", aliases=["delivery note", "delivery", "shipment"], required=True),
            PRODUCT,
            Column("batch", aliases=["batch number", "lot"], required=True),
            CONSIGNEE,
            Column("consignee_name", aliases=["customer name", "name"], holds_any_words=True),
            Column("contact", aliases=["address"], holds_any_words=True),
            Column("country"),
            Column("shipped_on", Type.DATE, ["shipped", "date", "ship date"], required=True),
            Column("quantity", Type.DECIMAL_TEXT, ["qty"], required=True),
            Column("unit", aliases=["uom"], required=True, is_from_list=True),
        ],
        load_shipments,
        help=_(
            "One row for each batch on a delivery note. A new consignee is added, and a known shipment passed over."
        ),
    ),
    sdk.Kind(
        "recall_returns",
        _("Returns in a recall"),
        SENDERS,
        [
            Column("recall", required=True, help=_("Its number.")),
            CONSIGNEE,
            Column("kind", is_from_list=True, help=_("returned (the default), destroyed, used or answered.")),
            Column("day", Type.DATE, ["date"], required=True),
            PRODUCT,
            Column("batch", aliases=["batch number", "lot"]),
            Column("quantity", Type.DECIMAL_TEXT, ["qty"]),
            Column(
                "unit",
                aliases=["uom"],
                is_from_list=True,
                help=_("It must be the one of the batch's shipments."),
            ),
            Column("note", holds_any_words=True),
        ],
        load_entries,
        help=_("One row for each answer or quantity. Each is added to what is recorded already."),
    ),
    sdk.Kind(
        "recalls",
        _("Recalls"),
        QA,
        [
            Column("number", aliases=["id", "recall"], required=True),
            Column("title", required=True, holds_any_words=True),
            Column("grounds", aliases=["reason"], required=True, holds_any_words=True),
            Column("hazard", aliases=["class"], is_from_list=True, help=_("I, II or III.")),
            Column("batches", required=True, help=_("All of them, separated by |.")),
            Column("started_on", Type.DATE, ["started"], required=True),
            Column("closed_on", Type.DATE, ["closed"], required=True),
            Column("conclusion", holds_any_words=True),
        ],
        load_recalls,
        help=_("History: one row for each finished recall. It flags no batch."),
    ),
]
