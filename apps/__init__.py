"""The plant's apps, which stand on `frame`.

Released migrations are never edited, and some import three modules from where they stood in 0.1.0.
The lines below lead those imports to the modules' present places.
"""

import sys
from importlib import import_module
from types import ModuleType

_MOVED = {"records": "frame.records", "files": "frame.imports", "plugins": "frame.model_versions"}
for _name in ("records.trigrams", "files.models", "plugins.models.pending"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]


def __getattr__(name: str) -> ModuleType:
    if name not in _MOVED:
        raise AttributeError(name)
    return import_module(_MOVED[name])
