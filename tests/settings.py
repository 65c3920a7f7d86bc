"""The product's settings on a temporary data folder, whatever the developer's shell points at."""

import atexit
import os
import shutil
import tempfile

from qms.runtime.variables import forget_site_variables

forget_site_variables()
os.environ["QMS_DATA_DIR"] = tempfile.mkdtemp(prefix="qms-test-")
atexit.register(shutil.rmtree, os.environ["QMS_DATA_DIR"], ignore_errors=True)

from qms.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = True
# An eager task still borrows a producer from the broker's pool.
CELERY_BROKER_URL = "memory://"
# Otherwise every test client lists all static files before its first request.
WHITENOISE_AUTOREFRESH = True
DATABASES["default"]["CONN_MAX_AGE"] = 0  # noqa: F405
LOGGING["root"] = {"level": "WARNING"}  # noqa: F405
