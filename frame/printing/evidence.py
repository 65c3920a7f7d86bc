"""The signatures, comments, attachments and trail of a set of records."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from PIL.Image import Image

from frame.audit.timeline import tell
from frame.evidence.photos import as_jpeg, is_photo, small_copy
from frame.printing.blocks import Block, Noted, heading, remark, table
from frame.records.models import Attachment, AuditEntry, Comment, Record, Signature

MOST_PHOTOS = 24


def _as_svg(picture: Image) -> str:
    """A block holds only text, and an SVG can carry a JPEG as text."""
    size, content = f'width="{picture.width}" height="{picture.height}"', b64encode(as_jpeg(picture)).decode()
    image = f'<image {size} href="data:image/jpeg;base64,{content}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{image}</svg>'


class Evidence:
    def __init__(self, records: Iterable[Record]) -> None:
        self._records = {(record._meta.db_table, record.pk): record for record in records}

    def _among(self, table_field: str, id_field: str) -> Q:
        ids = defaultdict(list)
        for table_name, pk in self._records:
            ids[table_name].append(pk)
        return Q(
            *(Q(**{table_field: name, f"{id_field}__in": pks}) for name, pks in ids.items()), _connector=Q.OR
        )

    def rows(self, model: Any) -> QuerySet[Any]:
        """Return the rows of an `Attached` model that belong to these records, oldest first."""
        return model.objects.filter(self._among("record_table", "record_id")).order_by("pk")

    def record_of(self, row: Any) -> Record:
        return self._records[row.record_table, row.record_id]

    def trail(self) -> QuerySet[AuditEntry]:
        of_them = self._among("table_name", "row_id") | self._among("owner_table", "owner_id")
        return AuditEntry.objects.filter(of_them).order_by("pk")

    def signatures(self, shown: Iterable[Signature] | None = None) -> list[Block]:
        rows = [
            [
                Noted(signature.meaning, self.record_of(signature)),
                signature.full_name,
                signature.at,
                signature.reason,
            ]
            for signature in (self.rows(Signature).defer("snapshot") if shown is None else shown)
        ]
        columns = {_("Meaning"): 3, _("Signed by"): 2.2, _("Time"): 2.6, _("Statement"): 4}
        how = _("Signed electronically, each with the signer's own password.")
        return [heading(_("Signatures")), table(columns, rows, _("Not signed.")), *[remark(how)] * bool(rows)]

    def comments_and_attachments(self) -> list[Block]:
        comments = [
            [self.record_of(row), Noted(row.user.full_name, row.at), row.text]
            for row in self.rows(Comment).select_related("user")
        ]
        attachments = [
            [
                self.record_of(row),
                Noted(row.user.full_name, row.at),
                Noted(row.name, f"SHA-256 {row.file_id}"),
            ]
            for row in self.rows(Attachment).select_related("user")
        ]
        return [
            heading(_("Comments")),
            table({_("On"): 2, _("By"): 2.4, _("Comment"): 7}, comments),
            heading(_("Attachments")),
            table({_("On"): 2, _("By"): 2.4, _("File"): 7}, attachments),
            *self._photos(),
        ]

    def _photos(self) -> Iterator[Block]:
        found = [row for row in self.rows(Attachment).select_related("file") if is_photo(row)]
        copies = ((row, small_copy(row, 900)) for row in found[:MOST_PHOTOS])
        photos = [{"text": row.name, "svg": _as_svg(copy)} for row, copy in copies if copy]
        if photos:
            yield {"kind": "photos", "photos": photos}
        if len(photos) < len(found):
            words = _("%(shown)d of the %(total)d attached photos are printed.")
            yield remark(words % {"shown": len(photos), "total": len(found)})

    def trail_table(self) -> list[Block]:
        rows = [
            [
                Noted(moment.at, moment.who),
                Noted(moment.what, "\n".join(map(str, moment.changes))),
                moment.reason,
            ]
            for moment in tell(self.trail())
        ]
        return [
            heading(_("Audit trail")),
            table({_("When and who"): 2.7, _("What"): 6.5, _("Reason"): 2.5}, rows),
        ]
