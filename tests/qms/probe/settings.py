from qms.settings import *  # noqa: F403

INSTALLED_APPS = [*INSTALLED_APPS, "tests.qms.probe"]  # noqa: F405
