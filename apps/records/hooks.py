from django.utils.translation import gettext_lazy as _

from apps.records.health import WaitingWork
from apps.records.services import mail
from apps.records.tasks.audit import next_to_seal
from apps.records.webhooks import sending
from apps.records.workflows import accounts, evidence, notifications
from frame.registry import register

register(accounts.ACCOUNTS, accounts.TOKENS, accounts.FAILED_LOGINS)
register(*evidence.evidence_steps())
register(WaitingWork("sealing", _("Audit entries to seal"), next_to_seal, "at"))
register(
    notifications.NOTICES,
    notifications.WEBHOOKS,
    notifications.DELIVERIES,
    notifications.GIVEN_UP,
    WaitingWork("webhooks", _("Webhooks to deliver"), sending.due, "due_at"),
    WaitingWork("mail", _("E-mails to send"), mail.unsent, "at", trouble="mail_refusal"),
)
