"""Storing what changed on worksheets, with all that follows from it."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from itertools import starmap

from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.inspections.judging.verdicts import FAIL
from apps.inspections.marks import marks_of_card
from apps.inspections.models import InspectionCard, ReportableResult, Result, Sample
from apps.inspections.samples.kinds import by_kind
from apps.inspections.worksheets.entries import Entry
from apps.inspections.worksheets.failures import open_nonconformances_for, store_investigations
from apps.inspections.worksheets.line import Reportable
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products import trends
from apps.products.models import Batch
from apps.products.models.batch import SET_ASIDE
from apps.products.services.holds import deciders
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.models import User
from frame.records.tables import copy_rows, draw_ids, insert_all, values_with
from frame.registry import Listener
from frame.workflow.steps import step_named

Status = InspectionCard.Status
Stored = dict[int, dict[int, tuple[Reportable, bool]]]
"""By card and characteristic: the reportable result, and whether a monitor flagged it."""

TO_ASSESS = Phrase("card.to_assess", _("%(card)s needs an assessment before release: %(results)s."))
SAMPLE_TO_ASSESS = Phrase("sample.to_assess", _("%(card)s needs an assessment: %(results)s."))
CHANGED_LATE = Phrase(
    "card.changed_late",
    _("The results of %(card)s changed after the batch was released. Review the card again."),
)


class LateChange(Listener):
    """Called with the user and the cards, under their batches' locks, that changed after review or release."""


class CardsJudged(Listener):
    """Called in the same way with every card of a batch that changed, history included. Keep it to a few queries."""


class CountsJudged(Listener):
    """Called in the same way with the ids of the batches among them that have a sampled test."""


class EquipmentUsed(Listener):
    """Called in the same way with (equipment, time of measurement) of the new live results that name any."""


_RESULT_COLUMNS = (
    *("id", "card", "characteristic", "limit", "value", "unit", "reported", "verdict", "determination"),
    *("replicate", "purpose", "is_calculated", "measured_at", "sample", "method", "analyst", "sender"),
    *(
        "equipment",
        "external_id",
        "revision",
        "source_system",
        "corrects",
        "retest_of",
        "plan",
        "reason",
        "nonconformance",
    ),
)
_REPORTABLE_COLUMNS = ("card", "characteristic", "is_flagged", "limit", *Reportable._fields[1:])


def store(user: User, sheets: Collection[Worksheet], at: datetime | None = None) -> None:
    """Judge and store these worksheets, in a fixed number of queries. Lock their batches or samples first."""
    stored = _stored_reportables([sheet.card.pk for sheet in sheets if sheet.card])
    changed: dict[Worksheet, dict[int, Reportable]] = {}
    new_cards, altered_cards, late, to_assess = [], [], [], []
    for sheet in sheets:
        subject = sheet.subject
        sheet.judge(user.pk)
        reportables, verdict, is_complete = sheet.outcome()
        if is_new := sheet.card is None:
            status = Status.HISTORY if subject.is_history else Status.OPEN
            link = {"sample" if sheet.is_of_a_sample else "batch": subject}
            sheet.card = InspectionCard(**link, stage=sheet.stage, status=status.value)
            new_cards.append(sheet.card)
        card, before = sheet.card, _state_of(sheet.card)
        if (
            is_new
            or sheet.has_news
            or (verdict, is_complete) != (card.verdict, card.is_complete)
            or reportables != {key: old for key, (old, _flag) in stored[card.pk].items()}
        ):
            if card.is_locked or (subject.status == Batch.Status.RELEASED and not subject.is_history):
                late.append(card)
            card.status = Status.CHANGED.value if card.is_locked else card.status
            card.verdict, card.is_complete, changed[sheet] = verdict, is_complete, reportables
        unassessed = sheet.unassessed if subject.specification_id else []
        is_news = not card.needs_assessment or not all(entry.id for entry in unassessed)
        if unassessed and is_news and subject.status not in SET_ASIDE:
            to_assess.append((card, unassessed))
        card.needs_assessment = bool(unassessed)
        card.needs_confirmation = any(not entry.source_system for entry in sheet.queried)
        if not subject.is_history:
            entries = (entry for line in sheet.lines.values() for entry in line.entries)
            card.author_marks = marks_of_card(card, entries)
        if not is_new and _state_of(card) != before:
            altered_cards.append(card)
    _store_cards(new_cards, altered_cards)
    if to_assess:
        _ask_for_assessment(to_assess)
    if not changed:
        return
    investigated = [sheet for sheet in changed if sheet.has_investigations]
    open_nonconformances_for(user, investigated, at or timezone.now())
    new = _store_results(changed)
    store_investigations(investigated)
    _store_reportables(changed, stored)
    if used := {
        (each.equipment, each.measured_at) for each in new if each.equipment and not each.source_system
    }:
        EquipmentUsed.tell(user, used)
    if samples := [sheet.subject for sheet in changed if isinstance(sheet.subject, Sample)]:
        for kind, own in by_kind(samples).items():
            kind.changed(user, own)
        return
    if late:
        _tell_of_late_changes(user, late)
    CardsJudged.tell(user, [sheet.card for sheet in changed if sheet.card])
    if counted := {sheet.subject.pk for sheet in changed if sheet.is_sampled}:
        CountsJudged.tell(user, counted)


def _stored_reportables(card_ids: list[int]) -> Stored:
    stored: Stored = defaultdict(dict)
    rows = values_with(ReportableResult, _REPORTABLE_COLUMNS, "card_id", card_ids)
    for card_id, characteristic_id, is_flagged, *reportable in rows:
        stored[card_id][characteristic_id] = Reportable(*reportable), is_flagged
    return stored


def _state_of(card: InspectionCard) -> tuple[object, ...]:
    flags = card.is_complete, card.needs_confirmation, card.needs_assessment
    return card.status, card.verdict, *flags, ",".join(card.author_marks)


def _store_cards(new: list[InspectionCard], altered: list[InspectionCard]) -> None:
    insert_all(new)
    if altered:
        columns = zip(*((card.pk, *_state_of(card)) for card in altered), strict=True)
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE inspections_inspectioncard AS card "
                "SET (status, verdict, is_complete, needs_confirmation, needs_assessment, author_marks) "
                "= (s, v, c, nc, na, string_to_array(marks, ',')) "
                "FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::bool[], %s::bool[], %s::bool[], %s::text[]) "
                "AS new (id, s, v, c, nc, na, marks) WHERE card.id = new.id",
                [list(column) for column in columns],
            )


def _ask_for_assessment(cards: list[tuple[InspectionCard, list[Entry]]]) -> None:
    news = []
    for card, entries in cards:
        runs = dict.fromkeys(entry.determination for entry in entries)
        results = "; ".join(
            (
                _("%(test)s %(result)s is out of trend")
                if run.judgement.is_out_of_trend
                else _("%(test)s has an extra result")
            )
            % {"test": run.criteria.characteristic.name, "result": run.judgement}
            for run in runs
        )
        news.append(
            (card, (SAMPLE_TO_ASSESS if card.sample_id else TO_ASSESS) % {"card": card, "results": results})
        )
    notify(step_named(InspectionCard, "assess").people(), news)


def _store_results(sheets: Collection[Worksheet]) -> list[Entry]:
    new = [
        (card_id, entry)
        for card_id, lines in ((sheet.card_id, sheet.lines) for sheet in sheets)
        for line in lines.values()
        for entry in line.entries
        if not entry.id
    ]
    for (_card_id, entry), pk in zip(new, draw_ids(Result, len(new)), strict=True):
        entry.id = pk
    if new:
        copy_rows(Result, _RESULT_COLUMNS, starmap(_result_row, new))
    return [entry for _card_id, entry in new]


def _result_row(card_id: int, entry: Entry) -> tuple[object, ...]:
    run, case_id = entry.determination, None
    if entry.verdict == FAIL and run.investigation:
        case = run.investigation.nonconformance
        case_id, entry.nonconformance = case.pk, case.number
    return (
        entry.id,
        card_id,
        run.criteria.characteristic_id,
        entry.limit_id,
        entry.text,
        run.criteria.unit,
        entry.reported,
        entry.verdict,
        run.number,
        entry.replicate,
        run.purpose,
        entry.is_calculated,
        entry.measured_at,
        entry.sample,
        entry.method,
        entry.analyst,
        entry.sender_id,
        entry.equipment,
        entry.external_id,
        entry.revision,
        entry.source_system,
        entry.corrects and entry.corrects.id,
        entry.retest_of and entry.retest_of.id,
        run.plan_id,
        entry.reason,
        case_id,
    )


def _store_reportables(changed: dict[Worksheet, dict[int, Reportable]], stored: Stored) -> None:
    added, outdated, with_new_values = [], [], set()
    for sheet, reportables in changed.items():
        card_id, before = sheet.card_id, stored[sheet.card_id]
        outdated += [(card_id, key) for key, (old, _flag) in before.items() if reportables.get(key) != old]
        for key, reportable in reportables.items():
            old, is_flagged = before.get(key, (None, False))
            if reportable != old:
                is_same_value = old is not None and old.number == reportable.number
                added.append((card_id, key, is_flagged and is_same_value, *reportable))
                if reportable.number is not None and not is_same_value:
                    with_new_values.add(key)
    if outdated:
        with connection.cursor() as cursor:
            cursor.execute(
                "DELETE FROM inspections_reportableresult "
                "WHERE (card_id, characteristic_id) IN (SELECT * FROM unnest(%s::bigint[], %s::bigint[]))",
                [list(column) for column in zip(*outdated, strict=True)],
            )
    if added:
        copy_rows(ReportableResult, _REPORTABLE_COLUMNS, added)
    if with_new_values:
        trends.NewValues.tell(with_new_values)


def _tell_of_late_changes(user: User, cards: list[InspectionCard]) -> None:
    if released := [card for card in cards if card.batch.status == Batch.Status.RELEASED]:
        notify(deciders(), [(card, CHANGED_LATE % {"card": card}) for card in released])
    LateChange.tell(user, cards)
