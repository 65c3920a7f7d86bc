import os

import pytest

from benchmarks.reference_data import FOLDER


@pytest.fixture(scope="session")
def reference_data():
    if not FOLDER.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The public data sets are absent: set QMS_REFERENCE_DATA to their folder.")
    return FOLDER
