"""What can be done to notices and webhooks."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.notifications import outgoing
from frame.notifications.webhooks import services as webhooks
from frame.pages.secrets import show_secret
from frame.records.forms import ReasonForm, StepForm
from frame.records.models import Notice, Webhook, WebhookDelivery
from frame.records.roles import PEOPLE, Role
from frame.workflow.queues import Watch
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps


class NewWebhookForm(StepForm):
    model, model_fields = Webhook, ["name", "address", "kinds"]


class WebhookForm(ReasonForm):
    model, model_fields = Webhook, ["name", "address", "kinds", "is_active"]


ADMINISTRATOR = (Role.ADMINISTRATOR,)
NOTICES = Steps(
    Notice, Step("mark-read", _("Mark all as read"), outgoing.mark_notices_read, who=PEOPLE, on_record=False)
)
WEBHOOKS = Steps(
    Webhook,
    Step(
        "add",
        _("Add a webhook"),
        webhooks.add_webhook,
        NewWebhookForm,
        who=ADMINISTRATOR,
        respond=show_secret(_("The signing key"), _("The receiver checks each message's signature with it.")),
    ),
    Step("edit", _("Edit"), webhooks.change_webhook, WebhookForm, who=ADMINISTRATOR),
)
DELIVERIES = Steps(
    WebhookDelivery, Step("resend", _("Send again"), webhooks.resend, who=ADMINISTRATOR, primary=True)
)
GIVEN_UP = Watch(
    "failed_webhooks",
    _("Webhook deliveries given up"),
    Q(status=WebhookDelivery.Status.FAILED),
    is_urgent=True,
    model=WebhookDelivery,
    who=ADMINISTRATOR,
)
