"""Turns a document into PDF/A. Its text reaches typst as JSON, so none of it is ever read as markup."""

import io
import json
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from PIL import Image

from frame.printing.blocks import Document, facts, notice
from frame.printing.progress import expect
from frame.printing.typesetting import Unprintable, typeset
from frame.records.apart import TooHeavy, apart
from frame.records.display import plain
from frame.records.models import Record, StoredFile, User
from frame.records.refusals import Refused
from frame.site.current import site
from frame.site.fields import site_facts

TEMPLATE = Path(__file__).with_name("document.typ")
WITH_MACHINE_FONTS = True
"""For the scripts that the packaged fonts lack."""
WORK_OF_ANY_DOCUMENT = 20_000


@dataclass(frozen=True)
class Printing:
    """Who prints and when. Only a document that is being issued has a number."""

    user: User
    number: str = ""
    at: datetime = field(default_factory=timezone.now)


def as_pdf(document: Document, printing: Printing, about: Record | None = None) -> bytes:
    """The site's own fields of the record `about` follow the document's first facts."""
    blocks = [block for block in document.blocks if block]
    if about and (own := facts(site_facts(about))):
        blocks.insert(next((at + 1 for at, block in enumerate(blocks) if block["kind"] == "facts"), 0), own)
    current = site()
    content: dict[str, Any] = {
        "title": plain(document.title),
        "subject": document.subject,
        "number": printing.number or _("Uncontrolled copy"),
        "site": current.name,
        "logo": _as_svg(current.logo) if current.logo else "",
        "example": _("Example data") if settings.IS_DEMO else "",
        "watermark": plain(document.watermark),
        "printed": _("Printed %(time)s by %(name)s")
        % {"time": plain(printing.at), "name": printing.user.full_name},
        "page": _("Page %(page)s of %(pages)s"),
        "language": (get_language() or settings.LANGUAGE_CODE).partition("-")[0],
        "blocks": blocks,
    }
    try:
        return _compile(TEMPLATE, content, printing.at)
    except Unprintable:
        # PDF/A forbids a missing glyph. A record cannot be retyped, so its document must print all the same.
        characters = {character for text in _texts(content) for character in text}
        if not (missing := [character for character in characters if not _can_print(character)]):
            raise
    content = _translated(content, {ord(character): f"[U+{ord(character):04X}]" for character in missing})
    how = _("Each is printed as its Unicode number in square brackets. The record holds the text as typed.")
    content["blocks"].insert(0, notice(_("No installed font has some of the characters"), [how], "warn"))
    return _compile(TEMPLATE, content, printing.at)


@lru_cache(maxsize=1)
def _as_svg(sha256: str) -> str:
    """Wrap the picture as text, since typst's inputs are text."""
    png = StoredFile.objects.get(pk=sha256).read()
    width, height = Image.open(io.BytesIO(png)).size
    size, data = f'width="{width}" height="{height}"', b64encode(png).decode()
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="data:image/png;base64,{data}"/></svg>'


def _compile(source: Any, content: Any, at: datetime) -> bytes:
    text = json.dumps(content)
    expect(WORK_OF_ANY_DOCUMENT + len(text))
    try:
        return apart(typeset, source, text, int(at.timestamp()), WITH_MACHINE_FONTS)
    except TooHeavy as ending:
        raise Refused(_("Typesetting ran out of memory or time, or was stopped.")) from ending


def _can_print(character: str) -> bool:
    try:
        _compile(b"#json(bytes(sys.inputs.content))", character, timezone.now())
    except Unprintable:
        return False
    return True


def _texts(content: Any) -> list[str]:
    if isinstance(content, dict | list):
        parts = content.values() if isinstance(content, dict) else content
        return [text for part in parts for text in _texts(part)]
    return [content] if isinstance(content, str) else []


def _translated(content: Any, replacements: dict[int, str]) -> Any:
    match content:
        case dict():
            return {key: _translated(part, replacements) for key, part in content.items()}
        case list():
            return [_translated(part, replacements) for part in content]
        case str():
            return content.translate(replacements)
    return content
