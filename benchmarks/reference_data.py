"""Where the public data sets for tests and benchmarks are."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("QMS_REFERENCE_DATA") or Path(__file__).parents[2] / "shared" / "data")
