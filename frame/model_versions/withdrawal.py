"""No model goes on with what it learned from a withdrawn import."""

from collections.abc import Iterator

from django.apps import apps
from django.utils.translation import gettext as _

from frame.imports.leaving import Leaving, OnWithdrawal
from frame.model_versions.models import ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.services.versions import discard_version
from frame.records.acting import system_user

Status = ModelVersion.Status


def _taught(leaving: Leaving, status: str) -> Iterator[ModelVersion]:
    later = ModelVersion.objects.filter(status=status, fitted_at__gte=leaving.record.finished_at)
    for version in later.defer(*set(BULKY) - {"records"}):
        if leaving.reached(version.record_model).filter(pk=version.record_id).exists():
            yield version
            continue
        for label, ranges in version.records.items():
            ids = set(leaving.reached(apps.get_model(label)).values_list("pk", flat=True))
            if any(not ids.isdisjoint(range(first, last + 1)) for first, last in ranges):
                yield version
                break


def _in_use(leaving: Leaving) -> Iterator[str]:
    for version in _taught(leaving, Status.APPROVED):
        yield _("%(version)s learned from it and is in use. Retire that version first.") % {
            "version": version
        }


def _discard_candidates(leaving: Leaving) -> None:
    for version in list(_taught(leaving, Status.CANDIDATE)):
        discard_version(system_user("imports"), version, reason=_("It learned from a withdrawn import."))


WITHDRAWAL = OnWithdrawal(obstacles=_in_use, before_removal=_discard_candidates)
