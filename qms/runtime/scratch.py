"""Temporary files that a killed process does not leave behind for good."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qms.runtime.processes import try_lock


@contextmanager
def scratch_file(prefix: str, folder: Path | None = None) -> Iterator[Path]:
    """Yield a new private file that has a name, and first remove those with this prefix that nobody holds.

    Where no name is needed, `tempfile.TemporaryFile` leaves nothing behind.
    """
    for path in (folder or Path(tempfile.gettempdir())).glob(f"{prefix}*"):
        with suppress(OSError), path.open("r+") as file:
            # An empty one may be so new that its maker has not locked it yet.
            if path.stat().st_size and try_lock(file):
                path.unlink()
    handle, name = tempfile.mkstemp(prefix=prefix, dir=folder)
    with os.fdopen(handle, "wb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        try:
            yield Path(name)
        finally:
            Path(name).unlink(missing_ok=True)
