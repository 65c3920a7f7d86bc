"""Stamps someone else's PDF. Each page grows by a strip at its foot, so that the stamp hides nothing."""

import json
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from frame.printing.progress import expect
from frame.printing.typesetting import Unprintable, objects_to_stamp, with_strip
from frame.records.apart import TooHeavy, apart
from frame.records.display import plain
from frame.records.refusals import Refused

MOST_PAGES = 500
WORK_OF_AN_OBJECT = 50
"""A PDF's objects decide how long it takes, and its size hardly does: a scan has few."""
STRIP = b"""
#set page(width: 595pt, height: auto, margin: (x: 24pt, top: 4pt, bottom: 14pt), fill: white)
#set text(8pt, font: "Noto Sans", fill: rgb("#a01010"))
#let lines = json(bytes(sys.inputs.content))
#rect(width: 100%, stroke: 0.8pt + rgb("#a01010"), (strong(lines.first()), ..lines.slice(1)).join(linebreak()))
"""


def stamped(pdf: bytes, lines: Sequence[Any]) -> bytes:
    """Return `pdf` with `lines` on every page, the first in bold. Refuse a file that cannot be stamped."""
    try:
        expect(WORK_OF_AN_OBJECT * apart(objects_to_stamp, pdf, MOST_PAGES, seconds=60))
        done = apart(
            with_strip, pdf, STRIP, json.dumps([plain(line) for line in lines]), MOST_PAGES, seconds=60
        )
    except Unprintable as error:
        raise Refused(_("This cannot be read as a PDF. Save it as one, without a password.")) from error
    except TooHeavy as ending:
        raise Refused(_("This PDF is too intricate to stamp. Print it to a new PDF.")) from ending
    if done is None:
        raise Refused(_("A PDF may have from 1 to %(most)d pages.") % {"most": MOST_PAGES})
    return done
