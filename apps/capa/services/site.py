"""Pick lists and time limits."""

from secrets import token_hex
from typing import Any

from django.db import connection
from django.utils.text import slugify
from django.utils.translation import gettext as _

from apps.capa.models import Advisor, ListEntry, RiskMatrix, TimeLimits
from apps.capa.models.site import PickList
from apps.capa.pick_lists import HUMAN_ERROR
from frame.records.acting import acting, save, service
from frame.records.models import User
from frame.records.refusals import Refused

List = ListEntry.List


def set_up_site(**signal: Any) -> None:
    """Give a new database its time limits, risk matrix and advisor, and each new pick list its first entries."""
    if RiskMatrix._meta.db_table not in connection.introspection.table_names():
        return
    with acting("system:set-up", "Starting values"):
        TimeLimits.objects.get_or_create(pk=1)
        Advisor.objects.get_or_create(pk=1)
        RiskMatrix.objects.get_or_create(pk=1, defaults=RiskMatrix.starting_scales())
        started = set(ListEntry.objects.values_list("pick_list", flat=True))
        ListEntry.objects.bulk_create(
            ListEntry(
                pick_list=each.key,
                code=code,
                label=str(label),
                is_human_error=(each.key, code) == HUMAN_ERROR,
            )
            for each in PickList.all()
            if each.key not in started
            for code, label in each.starts_with.items()
        )


def new_entry(pick_list: str, label: str) -> ListEntry:
    """Return an unsaved entry. Two labels may differ only in punctuation, so its code ends in a random part."""
    code = f"{slugify(label, allow_unicode=True)[:40]}-{token_hex(3)}".lstrip("-")
    return ListEntry(pick_list=pick_list, label=label, code=code)


@service()
def add_entry(user: User, *, pick_list: str, label: str, is_human_error: bool = False) -> ListEntry:
    return save(new_entry(pick_list, label), is_human_error=is_human_error)


@service()
def change_entry(user: User, entry: ListEntry, *, label: str, reason: str, **flags: bool) -> ListEntry:
    if label != entry.label and _is_used(entry):
        message = _(
            "Records say “%(label)s”, and must keep saying it. Stop offering it, and add a new entry."
        )
        raise Refused({"label": message % {"label": entry.label}})
    return save(entry, label=label, **flags)


def _is_used(entry: ListEntry) -> bool:
    relations: Any = entry._meta.get_fields(include_hidden=True)
    return any(
        each.related_model._default_manager.filter(**{each.field.name: entry}).exists()
        for each in relations
        if each.one_to_many
    )
