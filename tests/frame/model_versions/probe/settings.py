from qms.settings import *  # noqa: F403

INSTALLED_APPS = ["tests.frame.model_versions.probe", *INSTALLED_APPS]  # noqa: F405
