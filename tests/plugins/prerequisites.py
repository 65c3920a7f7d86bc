"""What some tests need from the machine. A developer may lack it; CI may not."""

import os
import shutil

import pytest

from analytics.contract import Encoder, UnusableData
from benchmarks.reference_data import FOLDER


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def reference_data():
    if not FOLDER.is_dir():
        missing("The public data sets are absent: set QMS_REFERENCE_DATA to their folder.")
    return FOLDER


@pytest.fixture(scope="session")
def redis_installed():
    if not shutil.which("redis-server"):
        missing("redis-server is not installed.")


@pytest.fixture(scope="session")
def encoder():
    try:
        return Encoder.load("Xenova/all-MiniLM-L6-v2")
    except UnusableData as error:
        missing(str(error))
