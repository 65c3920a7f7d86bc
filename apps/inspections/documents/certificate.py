"""The certificate of analysis."""

import json
from collections.abc import Iterator
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.models import Verdict
from apps.inspections.models.card import VERDICT_TONES
from apps.inspections.services.cards import reviews_of
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.loading import read_sheets
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.conditions import review
from apps.products.documents.batch import batch_facts, subject_of
from apps.products.models import Batch, Characteristic, Limit, Stage
from frame.documents.models import IssuedDocument
from frame.printing.blocks import Block, Document, Noted, heading, notice, paragraph, table
from frame.printing.evidence import Evidence
from frame.printing.pdf import Printing
from frame.records.display import Badge
from frame.records.models import Signature


def release_of(batch: Batch) -> Signature | None:
    """Return the signature of the release that stands: the first since the batch was last not released."""
    release = None
    if batch.status == Batch.Status.RELEASED:
        for signature in Signature.of(batch):
            is_released = json.loads(signature.snapshot)["content"]["status"] == Batch.Status.RELEASED
            release = (release or signature) if is_released else None
    return release


def obstacles(batch: Batch) -> list[str]:
    """Say why no certificate can be issued. The conditions of release must hold now, as they did then."""
    if batch.is_history:
        return [_("The batch is history from another system.")]
    if (release := release_of(batch)) is None:
        is_rejected = batch.status == Batch.Status.REJECTED
        return [_("The batch is rejected.") if is_rejected else _("The batch is not released.")]
    return [
        str(blocker)
        for _title, blockers in review(batch)
        for blocker in blockers
        if not (blocker.can_be_justified and str(blocker) in release.reason)
    ]


def certificate(batch: Batch, printing: Printing) -> Document:
    sheets, against = read_sheets(batch), obstacles(batch)
    watermark, warning = "", None
    if against:
        watermark, warning = _("DRAFT"), notice(_("Draft: this is not a certificate"), against)
    elif not printing.number:
        watermark = _("PREVIEW")
        warning = notice(
            _("Preview: the batch is released, and QA has yet to issue this certificate"), tone="warn"
        )
    blocks = [
        warning,
        batch_facts(batch, (_("Replaces"), printing.number and _latest_certificate(batch))),
        *result_tables(sheets),
        *([] if against else [heading(_("Conclusion")), paragraph(_conclusion(batch, sheets))]),
        *_signatures(batch, sheets, printing),
    ]
    return Document(_("Certificate of analysis"), subject_of(batch), blocks, watermark)


def _latest_certificate(batch: Batch) -> IssuedDocument | None:
    return IssuedDocument.of(batch).filter(kind="certificate").last()


def result_tables(sheets: list[Worksheet]) -> Iterator[Block]:
    columns = {_("Test"): 3, _("Method"): 2.5, _("Requirement"): 3.2, _("Result"): 2.7, _("Tested"): 1.6}
    for sheet in sheets:
        yield heading(_("Results: %(stage)s testing") % {"stage": Stage(sheet.stage).label.lower()})
        yield table(columns | {_("Verdict"): 1.8}, map(_row, _certified(sheet)))


def _certified(sheet: Worksheet) -> list[Line]:
    """Return the specification's tests, and any other that has failed."""
    return [line for line in sheet.all_lines() if line.criteria.limit or line.failures]


def _row(line: Line) -> list[Any]:
    test, limit, reportable = line.criteria.characteristic, line.criteria.limit, line.reportable()
    if reportable and reportable.limit_id != line.criteria.limit_id:
        limit = Limit.objects.get(pk=reportable.limit_id or 0)  # It failed under an earlier version.
    assert limit
    if reportable is None:
        return [
            test.name,
            limit.method,
            limit.requirement,
            _("No result"),
            None,
            Badge(_("Incomplete"), "warn"),
        ]
    entries = line.chosen.current.values() if line.chosen else ()
    methods = list(dict.fromkeys(entry.method or limit.method for entry in entries)) or [limit.method]
    is_amount = test.kind != Characteristic.Kind.CHOICE and limit.rule != Limit.Rule.UNIFORMITY
    text = (
        f"{reportable.text} {test.unit}" if is_amount and reportable.text[-1:].isdigit() else reportable.text
    )
    return [
        test.name,
        list(filter(None, methods)),
        limit.requirement,
        Noted(text, reportable.note),
        timezone.localdate(reportable.measured_at),
        Badge(Verdict(reportable.verdict).label, VERDICT_TONES[reportable.verdict]),
    ]


def _conclusion(batch: Batch, sheets: list[Worksheet]) -> str:
    details = {"specification": batch.specification, "day": batch.decided_on}
    if any(line.failures for sheet in sheets for line in sheet.all_lines()):
        words = _(
            "The batch was tested against specification %(specification)s. A result was outside its limits. "
            "QA released the batch on %(day)s, with the justification signed below."
        )
    else:
        words = _("The batch meets specification %(specification)s, and was released on %(day)s.")
    return words % details


def _signatures(batch: Batch, sheets: list[Worksheet], printing: Printing) -> list[Block]:
    """Show the signatures that stand, and none that a later change has overtaken."""
    cards = [sheet.card for sheet in sheets if sheet.card and sheet.card.is_locked]
    standing = [*(review for sheet in sheets for review in _reviews(sheet)), release_of(batch)]
    if printing.number:
        standing.append(Signature.of(batch).last())
    return Evidence([batch, *cards]).signatures(filter(None, standing))


def _reviews(sheet: Worksheet) -> Iterator[Signature]:
    """Yield the card's latest review, and each earlier one that was the second person's check of a value shown.

    Where there are several, each says which values it was the first to cover.
    """
    if not (sheet.card and sheet.card.is_locked):
        return
    *earlier, last = reviews = reviews_of(sheet.card)
    standing = sheet.standing_ids
    shown = [*(signature for signature in earlier if reviews[signature] & standing), last]
    for signature in shown:
        covered = [
            f"{line.criteria.characteristic.name} {', '.join(values)}"
            for line in sheet.all_lines()
            if (values := [entry.text for entry in line.entries if entry.id in reviews[signature] & standing])
        ]
        if len(shown) > 1:
            scope = _("Values reviewed: %(values)s.") % {
                "values": "; ".join(covered) or _("none that was new")
            }
            signature.reason = "\n".join(filter(None, [scope, signature.reason]))  # Only for printing.
        # A review in part is stored with the values that it covers. It too is printed as the card's.
        signature.record_table, signature.record_id = sheet.card._meta.db_table, sheet.card.pk
        yield signature
