"""Stamps someone else's PDF. Each page grows by a strip at its foot, so that the stamp hides nothing."""

import io
import json
from collections.abc import Sequence
from typing import Any

import typst
from django.utils.translation import gettext as _
from pypdf import PdfReader, PdfWriter, Transformation
from pypdf.generic import RectangleObject

from frame.printing.typesetting import fonts
from frame.records.display import plain
from frame.records.refusals import Refused

MOST_PAGES = 500
STRIP = b"""
#set page(width: 595pt, height: auto, margin: (x: 24pt, top: 4pt, bottom: 14pt), fill: white)
#set text(8pt, font: "Noto Sans", fill: rgb("#a01010"))
#let lines = json(bytes(sys.inputs.lines))
#rect(width: 100%, stroke: 0.8pt + rgb("#a01010"), (strong(lines.first()), ..lines.slice(1)).join(linebreak()))
"""


def stamped(pdf: bytes, lines: Sequence[Any]) -> bytes:
    """Return `pdf` with `lines` on every page, the first in bold. Refuse a file that cannot be stamped."""
    inputs = {"lines": json.dumps([plain(line) for line in lines])}
    strip = PdfReader(io.BytesIO(typst.compile(STRIP, font_paths=fonts(), sys_inputs=inputs))).pages[0]
    try:
        reader = PdfReader(io.BytesIO(pdf))
        if not 0 < len(reader.pages) <= MOST_PAGES:
            raise Refused(_("A PDF may have from 1 to %(most)d pages.") % {"most": MOST_PAGES})
        writer = PdfWriter(clone_from=reader)
        for page in writer.pages:
            if page.rotation:
                page.transfer_rotation_to_content()
            box = page.cropbox
            scale = box.width / strip.mediabox.width
            foot = box.bottom - scale * strip.mediabox.height
            page.mediabox = page.cropbox = RectangleObject((box.left, foot, box.right, box.top))
            page.merge_transformed_page(strip, Transformation().scale(scale).translate(box.left, foot))
        writer.write(written := io.BytesIO())
    except Refused:
        raise
    except Exception as error:  # On a damaged file pypdf raises built-in errors as well as its own.
        raise Refused(_("This cannot be read as a PDF. Save it as one, without a password.")) from error
    return written.getvalue()
