"""Runs typst. It imports no Django, so that a process for one long document starts quickly."""

import subprocess
import sys
import threading
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import typst

FONT_PACKAGES = (
    "fontpkg_noto_sans",
    "fontpkg_noto_sans_arabic",
    "fontpkg_noto_sans_thai",
    "noto_cjk_sans_otc",
)
REFUSED = 3
"""The exit status of a process whose document typst refused."""
_ONE_AT_A_TIME = threading.Lock()


@cache
def fonts() -> typst.Fonts:
    """Return the packaged fonts, and the machine's for any other script."""
    return typst.Fonts(font_paths=[str(files(package)) for package in FONT_PACKAGES])


def typeset(source: Any, content: str, timestamp: int) -> bytes:
    return typst.compile(
        source,
        font_paths=fonts(),
        sys_inputs={"content": content},
        pdf_standards=["a-2b"],
        timestamp=timestamp,
    )


def typeset_apart(source: Path, content: str, timestamp: int) -> bytes:
    """Typeset in a process of its own, which gives all its memory back."""
    with _ONE_AT_A_TIME:
        command = [sys.executable, "-P", __file__, str(source), str(timestamp)]
        done = subprocess.run(command, input=content.encode(), stdout=subprocess.PIPE)
    if done.returncode == REFUSED:
        raise typst.TypstError(done.stdout.decode(), "")
    done.check_returncode()
    return done.stdout


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(typeset(Path(sys.argv[1]), sys.stdin.read(), int(sys.argv[2])))
    except typst.TypstError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(REFUSED)
