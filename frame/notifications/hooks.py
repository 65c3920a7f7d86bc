from django.utils.translation import gettext_lazy as _

from frame.health.checks import WaitingWork
from frame.notifications import mail, workflow
from frame.notifications.webhooks import sending
from frame.registry import register

register(
    workflow.NOTICES,
    workflow.WEBHOOKS,
    workflow.DELIVERIES,
    workflow.GIVEN_UP,
    WaitingWork("webhooks", _("Webhooks to deliver"), sending.due, "due_at"),
    WaitingWork("mail", _("E-mails to send"), mail.unsent, "at", trouble="mail_refusal"),
)
