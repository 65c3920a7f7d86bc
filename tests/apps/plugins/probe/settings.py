from qms.settings import *  # noqa: F403

INSTALLED_APPS = ["tests.apps.plugins.probe", *INSTALLED_APPS]  # noqa: F405
