"""Small copies of attached photos, for pages and documents. The original is never shown in either."""

from PIL import Image

from frame.evidence.shrinking import FORMATS, SmallCopy, shrunk
from frame.records.apart import TooHeavy, apart
from frame.records.models import Attachment


def is_photo(attachment: Attachment) -> bool:
    return Image.registered_extensions().get(f".{attachment.name.rpartition('.')[2].lower()}") in FORMATS


def small_copy(attachment: Attachment, longest_side: int) -> SmallCopy | None:
    """Return it upright and on white, or None if it is no whole picture, or too large."""
    try:
        return apart(shrunk, attachment.file.read(), longest_side, seconds=30)
    except TooHeavy:
        return None
