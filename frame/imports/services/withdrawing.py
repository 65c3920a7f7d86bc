"""Taking a wrong import back. QA signs, and a worker removes all of its rows or none."""

import logging

from celery import signature
from django.utils.translation import gettext_lazy as _

from frame.imports.giving_way import giving_way
from frame.imports.kinds import Problem
from frame.imports.leaving import Leaving
from frame.imports.models import Import, Status
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import acting, save, service, system_user
from frame.records.background import enqueue
from frame.records.models import Signature, User
from frame.records.outages import OUTAGES
from frame.records.refusals import Refused
from frame.workflow.steps import step_named

ASKED = Phrase("import.withdrawal_asked", _("The file was wrong, and its import should be withdrawn"))
KEPT = Phrase("import.kept", _("The import is to stay"))
WITHDRAWN = Phrase("import.withdrawn", _("The import is to be withdrawn"))
WAS_WITHDRAWN = Phrase("import.was_withdrawn", _("%(number)s was withdrawn by %(name)s."))
STAYS = Phrase("import.stays", _("%(number)s could not be withdrawn, and its records stay."))
logger = logging.getLogger(__name__)


@service()
def withdraw_import(user: User, record: Import, *, reason: str) -> Import:
    enqueue(signature("frame.imports.tasks.run_import"), record.pk)
    return save(record, status=Status.UNDOING, attempts=0, problems=[])


@service()
def decline_withdrawal(user: User, record: Import, *, reason: str) -> Import:
    step_named(Import, "decline-withdrawal").announce(user, record, KEPT, reason, _askers(record))
    return record


def _askers(record: Import) -> set[User]:
    return {each.user for each in Signature.of(record).filter(code=ASKED.key).select_related("user")}


def carry_out_withdrawal(record: Import) -> None:
    try:
        giving_way(lambda: _undo(Import.objects.get(pk=record.pk)))
    except Refused as refusal:
        give_up_withdrawal(record, *refusal.messages)
    except OUTAGES:
        raise  # The sweep starts it again.
    except Exception:
        logger.exception("Withdrawing %s failed", record.number)
        cause = _("The withdrawal failed unexpectedly. Try again; the server's log has the details.")
        give_up_withdrawal(record, str(cause))


def _undo(record: Import) -> None:
    order = _order_for(record)
    with acting(order.user, order.reason):
        save(record, withdrawal=Leaving(order.user, record).undo(), status=Status.WITHDRAWN)
        news = WAS_WITHDRAWN % {"number": record, "name": order.user.full_name}
        notify({record.run_by or order.user, *_askers(record)} - {order.user}, [(record, news)])


def give_up_withdrawal(record: Import, *causes: str) -> None:
    with acting(system_user("imports"), " ".join(causes)):
        save(
            record, status=Status.IMPORTED, problems=[Problem(None, "", cause)._asdict() for cause in causes]
        )
        notify({_order_for(record).user, *_askers(record)}, [(record, STAYS % {"number": record})])


def _order_for(record: Import) -> Signature:
    return Signature.of(record).filter(code=WITHDRAWN.key).latest("pk")
