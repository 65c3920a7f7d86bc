from qms.settings import *  # noqa: F403

INSTALLED_APPS = [*INSTALLED_APPS, "simple_history", "benchmarks.stock_api"]  # noqa: F405
ROOT_URLCONF = "benchmarks.stock_api.urls"
