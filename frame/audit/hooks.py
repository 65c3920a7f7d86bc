from django.utils.translation import gettext_lazy as _

from frame.audit.tasks import next_to_seal
from frame.health.checks import WaitingWork
from frame.registry import register

register(WaitingWork("sealing", _("Audit entries to seal"), next_to_seal, "at"))
