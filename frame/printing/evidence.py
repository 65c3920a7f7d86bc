"""The signatures, comments, attachments and trail of a set of records."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils.translation import gettext as _

from frame.audit.timeline import tell
from frame.evidence.photos import is_photo, small_copy
from frame.evidence.shrinking import SmallCopy
from frame.printing.blocks import Block, Noted, heading, remark, table
from frame.records.models import Attachment, AuditEntry, Comment, Record, Signature

MOST_PHOTOS = 24
MOST_ROWS, AT_EACH_END = 600, 100


def _printable(rows: QuerySet[Any], kind: str) -> tuple[list[Any], list[Block]]:
    """Return the rows to print, and a remark on any that are left out. The field `kind` names a row's table.

    Each kind is cut apart, so that thousands of holds do not crowd out the story of the record that placed them.
    """
    if len(shown := list(rows[: MOST_ROWS + 1])) <= MOST_ROWS:
        return shown, []
    places = {
        "from_start": Window(RowNumber(), partition_by=kind, order_by="pk"),
        "from_end": Window(RowNumber(), partition_by=kind, order_by="-pk"),
    }
    ends = rows.alias(**places).filter(Q(from_start__lte=AT_EACH_END) | Q(from_end__lte=AT_EACH_END))
    shown, total = list(ends), rows.count()
    words = _(
        "%(shown)d of %(total)d are printed: for each kind of record, the first and the last %(each)d. "
        "The rest are on the records' pages."
    ) % {"shown": len(shown), "total": total, "each": AT_EACH_END}
    return shown, [remark(words)] * (len(shown) < total)


def _as_svg(picture: SmallCopy) -> str:
    """A block holds only text, and an SVG can carry a JPEG as text."""
    size, content = f'width="{picture.width}" height="{picture.height}"', b64encode(picture.jpeg).decode()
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
        left_out: list[Block] = []
        if shown is None:
            shown, left_out = _printable(self.rows(Signature).defer("snapshot"), "record_table")
        rows = [
            [
                Noted(signature.meaning, self.record_of(signature)),
                signature.full_name,
                signature.at,
                signature.reason,
            ]
            for signature in shown
        ]
        columns = {_("Meaning"): 3, _("Signed by"): 2.2, _("Time"): 2.6, _("Statement"): 4}
        how = _("Signed electronically, each with the signer's own password.")
        return [
            heading(_("Signatures")),
            *left_out,
            table(columns, rows, _("Not signed.")),
            *[remark(how)] * bool(rows),
        ]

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
        entries, left_out = _printable(self.trail(), "table_name")
        rows = [
            [
                Noted(moment.at, moment.who),
                Noted(moment.what, "\n".join(map(str, moment.changes))),
                moment.reason,
            ]
            for moment in tell(entries)
        ]
        return [
            heading(_("Audit trail")),
            *left_out,
            table({_("When and who"): 2.7, _("What"): 6.5, _("Reason"): 2.5}, rows),
        ]
