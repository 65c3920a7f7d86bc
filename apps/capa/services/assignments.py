"""Owners and due dates, of nonconformances and actions alike."""

from datetime import date
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, AffectedBatch, Extension, Nonconformance
from apps.capa.models.nonconformance import IMPORTED_WITHOUT_OWNER
from apps.capa.services.changes import Work, assign, require_open, require_text, require_worker
from apps.products.models import Batch
from apps.records.models import User
from apps.records.refusals import Refused
from apps.records.roles import PEOPLE, Role
from apps.records.services.acting import save, service
from apps.records.services.outgoing import notify
from apps.records.services.signing import Proof, refuse_own_work, sign

EXTENDED = _("Extension approved")


def unowned() -> Q:
    # With the ids written out, Postgres knows how few rows they own and takes the index.
    leavers = list(User.objects.filter(is_active=False).values_list("pk", flat=True))
    return Q(owner__in=leavers) | IMPORTED_WITHOUT_OWNER


def to_reassign() -> tuple[QuerySet[Nonconformance], QuerySet[Action]]:
    """Return the open work whose owner has left, or that came from another system without one."""
    is_unowned = unowned()
    return Nonconformance.still_open().filter(is_unowned), Action.still_open().filter(is_unowned)


@service(Role.QA)
def reassign(user: User, work: Work, *, owner: User, reason: str) -> Any:
    require_open(work)
    assign(user, work, owner)
    return save(work)


@service(Role.QA)
def hand_over(user: User, account: User, *, owner: User, reason: str) -> User:
    """Give all of an account's open work to one person."""
    if owner == account:
        raise Refused({"owner": _("Choose someone else.")})
    linked = AffectedBatch.objects.filter(
        nonconformance__in=Nonconformance.still_open().filter(owner=account)
    )
    Batch.lock_all(linked.values_list("batch", flat=True))
    for model in (Nonconformance, Action):
        for work in model.still_open().filter(owner=account).order_by("pk"):
            reassign(user, work, owner=owner, reason=reason)
    return account


@service(*PEOPLE)
def request_extension(user: User, work: Work, *, new_due_on: date, reason: str) -> Extension:
    require_worker(work, user)
    if not work.awaits_work:
        raise Refused(_("The due date of %(work)s no longer counts.") % {"work": work})
    if Extension.waiting_for(work).exists():
        raise Refused(_("An extension already awaits QA."))
    if work.due_on and new_due_on <= work.due_on:
        raise Refused({"new_due_on": _("Give a date after %(day)s.") % {"day": work.due_on}})
    extension = Extension(subject=str(work), old_due_on=work.due_on, new_due_on=new_due_on, reason=reason)
    save(extension, record=work, requested_by=user)
    text = _("%(extension)s awaits approval.") % {"extension": extension}
    notify(User.holding(Role.QA).exclude(pk=user.pk), [(extension, text)])
    return extension


@service(Role.QA)
def approve_extension(user: User, extension: Extension, *, proof: Proof) -> Any:
    refuse_own_work(user, extension.requested_by)
    _answer(extension, Extension.Status.APPROVED)
    work = save(extension.record, due_on=extension.new_due_on)
    sign(user, extension, EXTENDED, proof)
    return work


@service(Role.QA)
def decline_extension(user: User, extension: Extension, *, reason: str) -> Extension:
    require_text(reason=reason)
    _answer(extension, Extension.Status.DECLINED, reason)
    return extension


def _answer(extension: Extension, status: Extension.Status, reason: str = "") -> None:
    if extension.is_locked:
        raise Refused(_("This extension no longer awaits a decision."))
    save(extension, status=status)
    notify([extension.requested_by], [(extension, f"{extension}: {status.label}. {reason}".strip())])
