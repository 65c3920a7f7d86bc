"""Small copies of attached photos, for pages and documents. The original is never shown in either."""

import io

from PIL import Image, ImageOps

from frame.records.models import Attachment

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
MOST_PIXELS = 40_000_000
"""What is decoded. A JPEG is decoded at a fraction of its size, so a far larger one passes."""


def is_photo(attachment: Attachment) -> bool:
    return Image.registered_extensions().get(f".{attachment.name.rpartition('.')[2].lower()}") in FORMATS


def small_copy(attachment: Attachment, longest_side: int) -> Image.Image | None:
    """Return it upright and on white, or None if it is no whole picture, or too large."""
    size = (longest_side, longest_side)
    try:
        with Image.open(io.BytesIO(attachment.file.read()), formats=FORMATS) as original:
            original.draft("RGB", size)
            if original.width * original.height > MOST_PIXELS:
                return None
            original.thumbnail(size)
            upright = ImageOps.exif_transpose(original).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def as_jpeg(picture: Image.Image) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=82)
    return stream.getvalue()
