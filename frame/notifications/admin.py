from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, panel, records_table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.filtering import ConditionFilter
from frame.records.models import (
    Notice,
    User,
    Webhook,
    WebhookDelivery,
)
from frame.records.roles import Role


@admin.register(Notice)
class NoticeAdmin(RecordAdmin):
    menu = Menu(Section.TODAY, 60)
    about = _("What you were told, by e-mail too where the site has a mail server. Each leads to its record.")
    search_rank = None
    columns = facts = ["text", "at", "is_new"]
    filters = [("unread", ConditionFilter(_("Unread"), lambda user: Q(read_at=None)))]
    shortcuts = [(_("Unread"), "unread=true")]
    search_fields = ["text"]

    @admin.display(description=_("State"))
    def is_new(self, notice: Notice) -> Any:
        return _("Read") if notice.read_at else Badge(_("New"), "warn")


@admin.register(Webhook)
class WebhookAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 80, roles=(Role.ADMINISTRATOR,))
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
