"""Draws one small page below every page of a PDF.

pypdf's own merging parses what each page draws, which takes seconds and a gigabyte for some hundreds of pages.
Here the strip is stored once, as a form, and each page gains an instruction to draw it.
"""

from typing import Any
from uuid import uuid4

from pypdf import PageObject, PdfWriter, Transformation
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, RectangleObject, StreamObject


def add_below_each_page(writer: PdfWriter, strip: Any) -> None:
    def stream(content: bytes, **entries: Any) -> Any:
        made = StreamObject()
        made.set_data(content)
        made.update({NameObject(f"/{key}"): value for key, value in entries.items()})
        return writer._add_object(made)

    name = NameObject(f"/Strip{uuid4().hex}")  # The file may be a stamped copy itself.
    form = stream(
        strip.get_contents().get_data(),
        Subtype=NameObject("/Form"),
        BBox=strip.mediabox,
        Resources=strip["/Resources"].clone(writer),
    )
    save_state = stream(b"q\n")
    for page in writer.pages:
        matrix = " ".join(f"{each:f}" for each in _make_room(page, strip.mediabox).ctm)
        _entry(_entry(page, "/Resources"), "/XObject")[name] = form
        drawn = page.get("/Contents", ArrayObject())
        parts = drawn.get_object() if isinstance(drawn.get_object(), ArrayObject) else [drawn]
        draw_strip = stream(f"\nQ q {matrix} cm {name} Do Q".encode())
        page[NameObject("/Contents")] = ArrayObject([save_state, *parts, draw_strip])


def _entry(dictionary: Any, key: str) -> Any:
    return dictionary.setdefault(NameObject(key), DictionaryObject()).get_object()


def _make_room(page: PageObject, strip: RectangleObject) -> Transformation:
    """Widen the page at the edge that is shown lowest, and return what puts the strip there."""
    box, turns = page.cropbox, page.rotation // 90 % 4
    (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
    corner = [(left, bottom), (right, bottom), (right, top), (left, top)][turns]
    scale = (top - bottom if turns % 2 else right - left) / strip.width
    placing = Transformation().translate(0, -strip.height).scale(scale).rotate(90 * turns).translate(*corner)
    x, y = placing.apply_on((0, 0))
    page.mediabox = page.cropbox = RectangleObject((min(left, x), min(bottom, y), max(right, x), max(top, y)))
    return placing
