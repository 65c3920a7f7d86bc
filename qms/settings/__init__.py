"""Django's settings: what differs between sites, then what is the same at all of them."""

from qms.settings.environment import *  # noqa: F403

# isort: split
from qms.settings.application import *  # noqa: F403

# isort: split
# Importing the app makes it the one that every `@shared_task` binds to.
import qms.celery  # noqa: F401
