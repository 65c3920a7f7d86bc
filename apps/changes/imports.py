"""Importing a change log. What is still open comes in as a request, since an approval is signed here."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.changes.models import Change
from apps.changes.services import NUMBERS
from qms import sdk
from qms.sdk import Column, Type

ADDED = sdk.Count("changes.added", _("changes added"))
STILL_OPEN = sdk.Count("changes.open", _("of them still open"))
ENDED = (Change.Status.CLOSED, Change.Status.CANCELLED)


def load(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    products = {each.code.casefold(): each for each in sdk.Product.objects.all()}
    owners = {each.username.casefold(): each for each in sdk.User.holding(*sdk.DOERS)}
    taken = set(Change.objects.values_list("number", flat=True))
    changes, links = [], []
    for line, values, _further in chain.from_iterable(chunks):
        with job.refusing(line):
            change = _change(job, values, owners)
            if change.number in taken or change.number.startswith(
                f"{NUMBERS.prefix}-{timezone.localdate().year}-"
            ):
                raise sdk.Refused(
                    {"number": _("This number is taken, or could be. Give the file's a prefix.")}
                )
            codes = {
                code.strip().casefold() for code in (values["products"] or "").split("|") if code.strip()
            }
            if unknown := codes - products.keys():
                raise sdk.Refused({"products": _("There is no product %(code)s.") % {"code": min(unknown)}})
            taken.add(change.number)
            changes.append(change)
            links += [Change.products.through(change=change, product=products[code]) for code in codes]
    Change.objects.bulk_create(changes, batch_size=1000)
    Change.products.through.objects.bulk_create(links, batch_size=2000)
    job.count(ADDED, len(changes))
    job.count(STILL_OPEN, sum(change.status not in ENDED for change in changes))


def _change(job: sdk.Job, values: dict[str, Any], owners: dict[str, sdk.User]) -> Change:
    today, status = timezone.localdate(), sdk.choice_named(Change.Status, values["status"], "status")
    for name in ("requested_on", "effective_on", "closed_on"):
        if values[name] and values[name] > today:
            raise sdk.Refused({name: _("This day is in the future.")})
    change = Change(
        number=values["number"].replace("/", "~"),
        title=values["title"],
        description=values["description"] or values["title"],
        requested_on=values["requested_on"],
        kind=Change.Kind.TEMPORARY if values["expires_on"] else Change.Kind.PERMANENT,
        expires_on=values["expires_on"],
        due_on=values["due_on"],
    )
    if status in ENDED:
        if not job.is_history:
            raise sdk.Refused({"status": _("A change that has ended can come in only as history.")})
        if not values["closed_on"]:
            raise sdk.Refused({"closed_on": _("A change that has ended needs this day.")})
        change.status, change.source_system, change.closed_on = status, job.history_from, values["closed_on"]
        change.effective_on = values["effective_on"] if status == Change.Status.CLOSED else None
    elif values["effective_on"]:
        raise sdk.Refused(
            {"effective_on": _("It is in effect and not closed. Close it there, or request it here.")}
        )
    if values["owner"] and values["owner"].casefold() not in owners:
        raise sdk.Refused({"owner": _("No such person may own a change.")})
    change.owner = owners.get((values["owner"] or "").casefold())
    change.clean_fields(exclude=["owner"])
    return change


CHANGE_LOG = sdk.Kind(
    "changes",
    _("Changes"),
    (sdk.Role.QA,),
    [
        Column("number", aliases=["id", "change", "change number"], required=True),
        Column("title", required=True, holds_any_words=True),
        Column("description", holds_any_words=True),
        Column(
            "status",
            required=True,
            is_from_list=True,
            help=_("closed, cancelled, or requested if still open."),
        ),
        Column("products", aliases=["product"], help=_("Their codes, separated by |.")),
        Column("owner", help=_("A user name.")),
        Column("requested_on", Type.DATE, ["requested", "date", "opened"], required=True),
        Column("due_on", Type.DATE, ["due"]),
        Column("effective_on", Type.DATE, ["effective", "implemented"]),
        Column("expires_on", Type.DATE, ["expires"], help=_("It makes the change a temporary one.")),
        Column("closed_on", Type.DATE, ["closed"]),
    ],
    load,
    help=_("One row for each change. One that is still open comes in as a request, to be approved here."),
)
