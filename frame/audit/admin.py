"""The audit trail's pages."""

from collections.abc import Sequence
from typing import Any

import django_filters
from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.audit import finding
from frame.audit.exceptions import exceptions_of
from frame.audit.guards import audited_models
from frame.audit.timeline import tell
from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, panel
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Link
from frame.records.filtering import RecordFilter
from frame.records.models import AuditEntry, Listed, User
from frame.records.models.base import models_by_table


def _kinds_of_record() -> list[tuple[str, str]]:
    kinds = (model._meta for model in audited_models() if not model._meta.auto_created)
    return sorted(
        ((kind.db_table, str(capfirst(kind.verbose_name))) for kind in kinds), key=lambda pair: pair[1]
    )


def _only_exceptions(rows: QuerySet[AuditEntry], table: str, pk: int) -> QuerySet[AuditEntry]:
    return rows.filter(pk__in=[each.entry.pk for each in exceptions_of(table, pk).found])


@admin.register(AuditEntry)
class AuditEntryAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 80)
    about = _(
        "Every creation, change and signature, written by the database itself. Nobody can edit it. "
        "Search by a record's or a batch's number to see its whole story, or by words of a reason."
    )
    columns = ["at", "actor", "what", "reason", "values"]
    facts = ["at", "actor", "operation", "position"]
    search_fields = ["reason"]
    search_rank = None
    filters = [
        (
            "who",
            django_filters.CharFilter(
                label=_("Who"), method=lambda rows, _name, words: rows.filter(finding.by(words))
            ),
        ),
        (
            "kind",
            django_filters.ChoiceFilter("table_name", label=_("Kind of record"), choices=_kinds_of_record),
        ),
        (
            "happened",
            django_filters.ChoiceFilter(
                label=_("What happened"),
                choices=AuditEntry.Operation.choices,
                method=lambda rows, _name, operation: rows.filter(finding.told_as(operation)),
            ),
        ),
        "at",
        ("record", RecordFilter(lambda rows, table, row_id: rows.filter(finding.story_of(table, [row_id])))),
        ("exceptions_of", RecordFilter(_only_exceptions)),
        # For programs: the stored values, matched exactly.
        ("actor", django_filters.CharFilter(widget=forms.HiddenInput)),
        (
            "operation",
            django_filters.ChoiceFilter(choices=AuditEntry.Operation.choices, widget=forms.HiddenInput),
        ),
    ]

    def search(self, rows: QuerySet[AuditEntry], words: str) -> QuerySet[AuditEntry]:
        """Find the story of the records that have this number or code, or else the words in a reason."""
        stories = finding.stories_named(words)
        return (
            rows.filter(stories)
            if stories
            else rows.filter(Q(reason__icontains=words) | Q(new__reason__icontains=words))
        )

    def cells(self, records: Sequence[AuditEntry]) -> list[list[Any]]:
        return [
            [moment.at, moment.who, moment.what, moment.reason, "\n".join(map(str, moment.changes))]
            for moment in tell(records, with_owners=True)
        ]


@panel(AuditEntry)
def entry_in_words(entry: AuditEntry, user: User) -> Panel:
    places = [(entry.table_name, entry.row_id), (entry.owner_table, entry.owner_id)]
    found = [(models_by_table().get(table), pk) for table, pk in places]
    links = [
        Link(_("Open the %(kind)s") % {"kind": model._meta.verbose_name}, record.get_absolute_url())
        for model, pk in found
        if model
        and issubclass(model, Listed)
        and admin.site.is_registered(model)
        and user.has_role(*model.readers)
        for record in model.visible_to(user).filter(pk=pk)
    ]
    return Panel(
        _("What happened"),
        "records/timeline_panel.html",
        {"timeline": tell([entry], with_owners=True)},
        links=links,
    )
