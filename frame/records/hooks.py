from django.utils.translation import gettext_lazy as _

from frame.accounts import workflow as accounts
from frame.audit.tasks import next_to_seal
from frame.evidence import workflow as evidence
from frame.health.checks import WaitingWork
from frame.notifications import mail
from frame.notifications import workflow as notifications
from frame.notifications.webhooks import sending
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
