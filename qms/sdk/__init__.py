"""All that an app needs from the product. `__init__.pyi` lists the names, and where each comes from.

A name is imported when it is first asked for, since an app's models load before the pages can.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

_SOURCES = {
    alias.asname or alias.name: (line.module or "", alias.name)
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_SOURCES)


def __getattr__(name: str) -> Any:
    if name not in _SOURCES:
        raise AttributeError(f"qms.sdk has no {name!r}")
    module, original = _SOURCES[name]
    return getattr(import_module(module), original)
