"""Where the public data sets for tests and benchmarks are."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("QMS_REFERENCE_DATA") or Path(__file__).parents[2] / "shared" / "data")


def skip_without_them() -> None:
    """End a benchmark without failing, so that `make bench` goes on to the next."""
    if not FOLDER.is_dir():
        print("Skipped: set QMS_REFERENCE_DATA to the folder of the public data sets.")
        raise SystemExit
