from qms.settings import *  # noqa: F403

INSTALLED_APPS = [*INSTALLED_APPS, "harness.probe"]  # noqa: F405
