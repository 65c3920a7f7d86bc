from collections.abc import Sequence
from importlib import import_module
from typing import Any

import django_filters
from django.contrib import admin
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from apps.records.display import Badge, Link
from apps.records.filtering import RecordFilter
from apps.records.models import (
    AuditEntry,
    Listed,
    Notice,
    SecurityEvent,
    Token,
    User,
    Webhook,
    WebhookDelivery,
)
from apps.records.models.base import models_by_table
from apps.records.trail.guards import audited_models
from apps.records.trail.timeline import tell
from apps.records.ui.pages import Menu, Section
from apps.records.ui.panels import Panel, panel, records_table
from apps.records.ui.record_admin import RecordAdmin

for pages in ("logging_in", "own_pages", "status"):
    import_module(f"apps.records.ui.{pages}")


@admin.register(User)
class UserAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 70)
    about = _("Accounts are deactivated, never deleted, and a user name is never given out again.")
    columns = ["username", "full_name", "roles", "is_active", "last_login"]
    facts = [*columns, "email", "must_change_password", "password_changed_on", "unconfirmed_reset_by"]
    filters = ["is_active", "is_system"]
    search_fields = ["username", "full_name", "email"]
    ordering = ["is_system", "username"]


@admin.register(Token)
class TokenAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 75)
    about = _("A token lets a program call the API as its account, within its scopes. It can never sign.")
    columns = facts = ["name", "user", "scopes", "expires_at", "revoked_at"]
    search_fields = ["name", "user__username"]


@admin.register(SecurityEvent)
class SecurityEventAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 85)
    about = _("Logins, wrong passwords and locked accounts, each with the address that it came from.")
    columns = facts = ["at", "kind", "username", "address"]
    filters = ["kind", "username", "at"]


@admin.register(Notice)
class NoticeAdmin(RecordAdmin):
    menu = Menu(Section.TODAY, 60)
    about = _("What you were told, by e-mail too where the site has a mail server. Each leads to its record.")
    columns = facts = ["text", "at", "is_new"]
    shortcuts = [(_("Unread"), "unread=true")]
    search_fields = ["text"]

    @admin.display(description=_("State"))
    def is_new(self, notice: Notice) -> Any:
        return _("Read") if notice.read_at else Badge(_("New"), "warn")


@admin.register(Webhook)
class WebhookAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 80)
    about = _(
        "A webhook tells another system of failed results, alarms, nonconformances and batch decisions."
    )
    columns = facts = ["name", "address", "kinds", "is_active"]
    search_fields = ["name", "address"]


@panel(Webhook)
def latest_deliveries(webhook: Webhook, user: User) -> Panel | None:
    log = Link(_("Whole log"), WebhookDelivery.list_url(webhook=webhook.pk))
    return records_table(
        _("Latest deliveries"),
        webhook.deliveries.order_by("-id")[:20],
        ["self", "event", "status", "log"],
        empty=_("Nothing has been sent yet."),
        links=[log],
    )


@admin.register(WebhookDelivery)
class WebhookDeliveryAdmin(RecordAdmin):
    about = _("Each event that was sent to another system. One that fails is tried again.")
    columns = ["event__at", "webhook", "event", "status", "failures", "due_at"]
    facts = [*columns, "event__data", "message_id", "log"]
    filters = ["webhook", "status"]


def _kinds_of_record() -> list[tuple[str, str]]:
    kinds = (model._meta for model in audited_models() if not model._meta.auto_created)
    return sorted(
        ((kind.db_table, str(capfirst(kind.verbose_name))) for kind in kinds), key=lambda pair: pair[1]
    )


@admin.register(AuditEntry)
class AuditEntryAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 80)
    about = _("Every creation, change and signature, written by the database itself. Nobody can edit it.")
    columns = ["at", "actor", "what", "values", "reason"]
    facts = ["at", "actor", "operation", "position"]
    filters = [
        "actor",
        (
            "kind",
            django_filters.ChoiceFilter("table_name", label=_("Kind of record"), choices=_kinds_of_record),
        ),
        "operation",
        "at",
        ("record", RecordFilter(lambda entries, table, row_id: entries & AuditEntry.of(table, row_id))),
    ]

    def cells(self, records: Sequence[AuditEntry]) -> list[list[Any]]:
        return [
            [moment.at, moment.who, moment.what, "\n".join(map(str, moment.changes)), moment.reason]
            for moment in tell(records)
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
    return Panel(_("What happened"), "records/timeline_panel.html", {"timeline": tell([entry])}, links=links)
