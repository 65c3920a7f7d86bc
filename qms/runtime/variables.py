"""The environment variables that tie a process to one site."""

import os
from collections.abc import Mapping

PREFIXES = ("QMS_", "DATABASE_", "CELERY_", "EMAIL_", "PG")
# These describe the machine, not a site.
KEPT = ("QMS_POSTGRES_BIN", "QMS_REFERENCE_DATA", "QMS_CHROMIUM", "QMS_LOG_LEVEL")


def without_site_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment in which a demo or a test cannot reach a real site's servers."""
    return {
        name: value for name, value in environment.items() if name in KEPT or not name.startswith(PREFIXES)
    }


def forget_site_variables() -> None:
    for name in os.environ.keys() - without_site_variables(os.environ).keys():
        del os.environ[name]
