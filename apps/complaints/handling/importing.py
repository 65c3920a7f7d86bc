"""Importing another system's complaints."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.complaints.handling.privacy import handles_complaints
from apps.complaints.handling.services import store
from apps.complaints.models import Complaint
from apps.complaints.names import QA
from qms import sdk
from qms.sdk import Column, Type

ADDED = sdk.Count("complaints.added", _("complaints added"))
STILL_OPEN = sdk.Count("complaints.open", _("complaints still open"))
TEXTS = ("description", "batch_number", "country", "conclusion", "reply")


def load(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    if not job.is_history:
        raise sdk.Refused(
            _("Complaints come from a file only as history. Name the system that they are from.")
        )
    known: dict[str, dict[str, Any]] = {
        "product": {each.code.casefold(): each for each in sdk.Product.objects.all()},
        "owner": {each.username.casefold(): each for each in sdk.User.holding(*sdk.PEOPLE)},
    }
    for line, values, _further in chain.from_iterable(chunks):
        with job.refusing(line, "number"):
            complaint = _read(values, known)
            complaint.source_system = job.history_from
            store(job.user, complaint, values["name"] or "", values["contact"] or "")
            job.count(ADDED)
            job.count(STILL_OPEN, not complaint.closed_on)


def _read(values: dict[str, Any], known: dict[str, dict[str, Any]]) -> Complaint:
    fields = {name: values[name] or "" for name in TEXTS}
    fields |= {name: values[name] for name in ("received_on", "due_on", "replied_on", "closed_on")}
    for name, choices in (("risk", Complaint.Risk), ("outcome", Complaint.Outcome)):
        fields[name] = sdk.choice_named(choices, values[name], name) if values[name] else ""
    for name, rows in known.items():
        fields[name] = rows.get((values[name] or "").casefold())
        if values[name] and not fields[name]:
            raise sdk.Refused({name: _("There is none by this name.")})
    complaint = Complaint(number=sdk.as_stored(values["number"]), title=values["title"] or "", **fields)
    complaint.was_serious = complaint.risk not in ("", Complaint.Risk.MINOR)
    if complaint.closed_on and complaint.closed_on < complaint.received_on:
        raise sdk.Refused({"closed_on": _("It cannot have been closed before it was received.")})
    if complaint.closed_on or complaint.risk:
        complaint.status = Complaint.Status.CLOSED if complaint.closed_on else Complaint.Status.INVESTIGATING
    return complaint


COMPLAINT_FILES = sdk.Kind(
    "complaints",
    _("Complaints"),
    QA,
    [
        Column("number", aliases=["id", "complaint", "complaint number"], required=True),
        Column("received_on", Type.DATE, ["received", "date received", "date"], required=True),
        Column(
            "title", aliases=["subject"], holds_any_words=True, help=_("By default, the description's start.")
        ),
        Column("description", aliases=["details"], required=True, holds_any_words=True),
        Column("product", aliases=["product code"], help=_("Its code.")),
        Column("batch_number", aliases=["batch", "lot", "lot number"]),
        Column("country"),
        Column(
            "name", aliases=["complainant", "reporter"], help=_("The complainant's. It is kept confidential.")
        ),
        Column("contact", aliases=["address", "email", "phone"], help=_("Kept confidential.")),
        Column(
            "risk", aliases=["severity"], is_from_list=True, help=_("An open one without it awaits triage.")
        ),
        Column("owner", help=_("A user name.")),
        Column("due_on", Type.DATE, ["due"]),
        Column("outcome", is_from_list=True, help=_("confirmed, not_confirmed, inconclusive or in_error.")),
        Column("conclusion", holds_any_words=True),
        Column("reply", holds_any_words=True),
        Column("replied_on", Type.DATE, ["replied"]),
        Column("closed_on", Type.DATE, ["closed"], help=_("Without it the complaint is still open.")),
    ],
    load,
    help=_("History: one row for each complaint. Only those who handle complaints can see the file."),
    confidants=handles_complaints,
)
