"""What went wrong in a plugin, in words for the person who was waiting for it."""

import logging
import signal

from celery.exceptions import SoftTimeLimitExceeded
from django.utils.translation import gettext as _

from analytics.contract import UnusableData
from frame.records.refusals import Refused

logger = logging.getLogger(__name__)
MAX_LENGTH = 2000


class PluginFailure(Exception):
    """A plugin or a model cannot be used. The message is fit to be shown."""


def ending(code: int) -> str:
    """Put a process's exit code into words."""
    return str(signal.strsignal(-code)) if code < 0 else _("exit status %(code)d") % {"code": code}


def explain(error: BaseException) -> str:
    """Return a message that Postgres can store. An unforeseen error's traceback goes to the log."""
    match error:
        case PluginFailure() | UnusableData():
            message = str(error)
        case Refused():
            message = " ".join(error.messages)
        case SoftTimeLimitExceeded():
            message = _("It took too long and was stopped.")
        case _:
            logger.error("Unexpected error in work with a plugin", exc_info=error)
            message = _("An unexpected error occurred: %(kind)s: %(error)s") % {
                "kind": type(error).__name__,
                "error": error,
            }
    return message.replace("\0", "").encode(errors="replace").decode()[:MAX_LENGTH]
