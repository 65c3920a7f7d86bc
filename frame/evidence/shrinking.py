"""Decodes a picture. Call it through `apart`, which is why nothing here imports Django."""

import io
from typing import NamedTuple

from PIL import Image, ImageOps

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
MOST_PIXELS = 40_000_000
"""What is decoded. A JPEG is decoded at a fraction of its size, so a far larger one passes."""


class SmallCopy(NamedTuple):
    jpeg: bytes
    width: int
    height: int


def shrunk(content: bytes, longest_side: int) -> SmallCopy | None:
    size = (longest_side, longest_side)
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as original:
            original.draft("RGB", size)
            if original.width * original.height > MOST_PIXELS:
                return None
            original.thumbnail(size)
            upright = ImageOps.exif_transpose(original).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    picture = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    picture.save(stream := io.BytesIO(), "JPEG", quality=82)
    return SmallCopy(stream.getvalue(), *picture.size)
