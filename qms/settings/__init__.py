"""Django's settings: what differs between sites, then what is the same at all of them."""

import gc
import os

from qms.settings.environment import *  # noqa: F403

# isort: split
from qms.settings.application import *  # noqa: F403

# isort: split
# Importing the app makes it the one that every `@shared_task` binds to.
import qms.celery  # noqa: F401

# At Python's default, collecting garbage takes a quarter of the time of a bulk request or of the migrations.
gc.set_threshold(50_000)
# Processes share out the cores. Threads for linear algebra in each of them would only spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
