"""What every change to a nonconformance shares."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext as _

from apps.capa.interfaces import NONCONFORMANCE_CHANGED
from apps.capa.models import Action, Extension, Nonconformance
from apps.capa.terms import as_vector
from apps.products.models import Batch
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import Role
from apps.records.services.acting import save
from apps.records.services.outgoing import notify, publish

Work = Nonconformance | Action
"""What has an owner and a due date."""
SEARCHED = (
    "number",
    "title",
    "description",
    "immediate_action",
    "assessment",
    "evidence",
    "product",
    "category",
)


def search_terms(case: Nonconformance, batches: Iterable[Batch]) -> str:
    texts = [getattr(case, name) for name in SEARCHED]
    return as_vector([*texts, *case.imported_details.values(), *(batch.number for batch in batches)])


def change(case: Nonconformance, **values: Any) -> Nonconformance:
    """Save a locked case, keep it searchable, and tell other systems if its state moved."""
    previous = case.status
    for name, value in values.items():
        setattr(case, name, value)
    save(case, terms=search_terms(case, Batch.objects.filter(affected_by__nonconformance=case)))
    if case.status != previous:
        announce([case], previous)
        lapse_extension(case)
    return case


def announce(cases: Iterable[Nonconformance], previous: str | None) -> None:
    facts = ("number", "status", "origin", "risk", "title")
    publish(
        NONCONFORMANCE_CHANGED,
        ({name: getattr(case, name) for name in facts} | {"previous_status": previous} for case in cases),
    )


def lapse_extension(work: Work) -> None:
    if not work.awaits_work:
        Extension.waiting_for(work).update(status=Extension.Status.LAPSED)


def require_status(case: Nonconformance, *statuses: str) -> None:
    if case.status not in statuses:
        needed = ", ".join(f"“{Nonconformance.Status(status).label}”" for status in statuses)
        message = _("%(case)s stands at “%(status)s”. This step is taken at: %(needed)s.")
        raise Refused(message % {"case": case, "status": case.get_status_display(), "needed": needed})


def require_open(work: Work) -> None:
    if not work.is_open:
        message = _("%(work)s is %(status)s, and cannot be changed.")
        raise Refused(message % {"work": work, "status": work.get_status_display().lower()})


def require_text(**texts: str) -> None:
    if missing := {name: _("This must be filled in.") for name, text in texts.items() if not text.strip()}:
        raise Refused(missing)


def may_work_on(work: Work, user: User) -> bool:
    roles = (Role.QA, Role.ANALYST) if isinstance(work, Nonconformance) else (Role.QA,)
    return work.owner_id == user.pk or user.has_role(*roles) or user.is_system


def require_worker(work: Work, user: User) -> None:
    if not may_work_on(work, user):
        raise PermissionDenied(_("%(work)s is not assigned to you.") % {"work": work})


def assign(user: User, work: Work, owner: User) -> None:
    """Set the owner of a saved record, in memory, and tell them."""
    if not owner.is_staff:
        raise Refused({"owner": _("The owner must be a person with an active account.")})
    if isinstance(work, Nonconformance) and set(owner.roles) == {Role.AUDITOR}:
        raise Refused({"owner": _("An auditor only reads, and cannot investigate.")})
    if owner != work.owner and owner != user:
        what = work.title if isinstance(work, Nonconformance) else work.type
        notify([owner], [(work, _("%(work)s is assigned to you: %(what)s") % {"work": work, "what": what})])
    work.owner = owner
