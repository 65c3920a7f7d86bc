"""Other systems' words for a status and a risk. A mapping translates those that are not here."""

import re

from apps.capa.models import Nonconformance
from frame.imports.kinds import choice_named, header_key

OPEN = "open"
"""The stage then follows from what the row holds."""
# Recall classes, and the three-step scale that many systems use. Its middle step errs on the high side.
_RISKS = {
    **dict.fromkeys(["classi", "class1", "i", "high"], "critical"),
    **dict.fromkeys(["classii", "class2", "ii", "medium", "moderate"], "major"),
    **dict.fromkeys(["classiii", "class3", "iii", "low"], "minor"),
}
_STATUSES = {
    "cancelled": re.compile(r"(closed)?(cancell?ed|void(ed)?|withdrawn)"),
    # “Closed, pending effectiveness check” may be either, so it is asked about.
    "closed": re.compile(
        r"completed?|done|closed(?!.*(pending|awaiting|open|cancel|void|duplicate|error|reject)).*"
    ),
    OPEN: re.compile(
        r"(re)?open(ed)?|new|ongoing|overdue|onhold|investigation|(in|under)(progress|review|investigation|approval)"
        r"|(pending|awaiting|waiting).*"
    ),
}


def risk_named(text: str) -> str:
    return _RISKS.get(header_key(text)) or choice_named(Nonconformance.Risk, text, "risk")


def status_named(text: str) -> str:
    known = (status for status, words in _STATUSES.items() if words.fullmatch(header_key(text)))
    return next(known, None) or choice_named(Nonconformance.Status, text, "status")
