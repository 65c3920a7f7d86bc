"""The list of results, and how a result is shown on other records."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db import models
from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.lookups import IsNull
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter

from apps.inspections.models import Assessment, InspectionCard, LabInvestigation, Result, Verdict
from apps.inspections.models.card import VERDICT_TONES
from apps.inspections.services.cards import reviews_of
from apps.inspections.worksheets.entries import PLANNED, WITHDRAWN, Entry
from apps.inspections.worksheets.line import Line
from apps.products.filtering import by_batch, by_test_code
from apps.products.models import Batch
from apps.products.names import LABORATORY
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, plain
from frame.records.models import User
from frame.records.roles import Role
from frame.site.kept_rows import Kept

CORRECTED, INVALIDATED = Badge(_("Corrected"), "plain"), Badge(_("Invalidated"), "plain")
WITHDRAWN_BADGE = Badge(_("Withdrawn"), "plain")


def batch_filters(path: str) -> list[Any]:
    return [f"{path}__product", by_batch(path)]


def verdict_badge(verdict: str) -> Badge:
    return Badge(Verdict(verdict).label, VERDICT_TONES[verdict])


@admin.register(Result)
class ResultAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 30, roles=(Role.ANALYST,))
    about = _(
        "Every value as it was entered, with its verdict on arrival. Results are entered on a batch's page."
    )
    columns = [
        "measured_at",
        "card__batch",
        "test",
        "value",
        "reported",
        "unit",
        "verdict",
        "standing",
        "card__sample",
    ]
    facts = [
        *[
            "card",
            "test",
            "value",
            "reported",
            "unit",
            "requirement",
            "limit__specification",
            "nonconformance",
        ],
        *[
            "purpose",
            "determination",
            "replicate",
            "measured_at",
            "sample",
            "method",
            "equipment",
            "analyst",
            "sender",
        ],
        *["entered_at", "external_id", "source_system", "retest_of", "plan", "corrects", "reason"],
    ]
    badges = ["verdict", "standing"]
    related = ["characteristic", "limit"]
    filters = [
        *batch_filters("card__batch"),
        by_test_code(),
        (
            "equipment",
            CharFilter(
                label=_("Equipment"), method=lambda rows, name, code: rows.filter(Result.naming(code))
            ),
        ),
        *["card__stage", "verdict", "purpose", "measured_at", "external_id"],
    ]
    search_fields = ["external_id"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        invalidations = LabInvestigation.invalidated.through.objects.filter(result=OuterRef("pk"))
        corrections = Result.objects.filter(corrects=OuterRef("pk"))
        # Asked row by row. With EXISTS, Postgres reads every result first.
        is_corrected = IsNull(Subquery(corrections.values("pk")[:1]), False)
        withdrawals = Assessment.results.through.objects.filter(
            result=OuterRef("pk"), assessment__kind=WITHDRAWN
        )
        return (
            super()
            .rows(user)
            .annotate(
                is_invalidated=Exists(invalidations),
                is_corrected=is_corrected,
                is_withdrawn=Exists(withdrawals),
            )
        )

    def search(self, rows: models.QuerySet[Any], words: str) -> models.QuerySet[Any]:
        """Find a batch's number or a sender's id, whole: both have an index."""
        cards = InspectionCard.objects.filter(batch__in=Batch.objects.filter(number__iexact=words.strip()))
        return rows.filter(Q(card__in=list(cards)) | (Q(external_id=words.strip()) & ~Q(external_id="")))

    @admin.display(description=_("Test"))
    def test(self, result: Result) -> str:
        return result.test_name

    @admin.display(description=_("Requirement"))
    def requirement(self, result: Result) -> Any:
        return result.limit.requirement if result.limit else _("No limit applied when it arrived.")

    @admin.display(description=_("Standing"))
    def standing(self, result: Any) -> Badge | None:
        if result.is_withdrawn:
            return WITHDRAWN_BADGE
        return INVALIDATED if result.is_invalidated else CORRECTED if result.is_corrected else None


@panel(Result)
def corrected_by(result: Result, user: User) -> Panel | None:
    return records_table(
        _("Corrected by"), result.corrections.all(), ["self", "reason", "sender", "entered_at"]
    )


def link_to(entry: Entry) -> Link:
    return Link(entry.text, Result(pk=entry.id).get_absolute_url())


def values_table(title: Any, card: InspectionCard, lines: Iterable[Line], **more: Any) -> Panel | None:
    """Show every value of these tests, those that were corrected or invalidated too."""
    lines = [line for line in lines if line.entries]
    senders = User.objects.in_bulk({entry.sender_id for line in lines for entry in line.entries})
    reviewers = {pk: review.full_name for review, ids in reviews_of(card).items() for pk in ids}
    rows = []
    for line in lines:
        unassessed, queried = set(line.unassessed), set(line.queried)
        for entry in sorted(line.entries, key=lambda entry: (entry.determination.number, entry.replicate)):
            marks = [
                entry.determination.purpose != PLANNED and str(entry.determination),
                len(entry.determination.current) > 1
                and _("Replicate %(number)d") % {"number": entry.replicate},
                entry.is_superseded and CORRECTED,
                entry.is_invalidated and INVALIDATED,
                WITHDRAWN in entry.assessments and WITHDRAWN_BADGE,
                entry in unassessed and Badge(_("For QA to assess"), "warn"),
                entry in queried and Badge(_("To confirm or correct"), "warn"),
                entry.equipment,
                entry.reason,
            ]
            who = _who(entry, senders[entry.sender_id])
            # A unit has no verdict of its own, and the test's may have changed since the unit arrived.
            verdict = None if line.criteria.is_staged else verdict_badge(entry.verdict)
            name = line.criteria.characteristic.name
            rows.append(
                [
                    name,
                    link_to(entry),
                    verdict,
                    list(filter(None, marks)),
                    who,
                    entry.measured_at,
                    reviewers.get(entry.id),
                ]
            )
    return table(
        title,
        [_("Test"), _("Entered"), _("On arrival"), _("Notes"), _("By"), _("Measured"), _("Reviewed by")],
        rows,
        **more,
    )


def _who(entry: Entry, sender: User) -> Any:
    if entry.is_calculated:
        return _("Calculated")
    if entry.corrects:
        return _("Corrected by %(name)s, %(time)s") % {"name": sender, "time": plain(entry.entered_at)}
    return entry.analyst or str(sender)


def _as_entered(result: Result, other: Result) -> Link:
    """Name a result by its value, and by whatever else of it differs from the other."""
    names = ("measured_at", "sample", "method", "analyst", "equipment")
    details = [getattr(result, name) for name in names if getattr(result, name) != getattr(other, name)]
    return Link(plain([result.value, *filter(None, details)]), result.get_absolute_url())


def _corrections(batch: int) -> models.QuerySet[Result]:
    corrections = Result.objects.filter(card__batch=batch, is_calculated=False).exclude(corrects=None)
    return corrections.select_related("characteristic", "limit", "card", "corrects", "sender").order_by("pk")


@panel(Batch, 30)
def changed_values(batch: Batch, user: User) -> Panel | None:
    return table(
        _("Values changed after first entry"),
        [_("Test"), _("Stage"), _("From"), _("To"), _("Reason"), _("By"), _("Time")],
        (
            [
                new.test_name,
                new.card.get_stage_display(),
                _as_entered(new.corrects, new),
                _as_entered(new, new.corrects),
                *(new.reason, str(new.sender), new.entered_at),
            ]
            for new in Kept(batch.pk, _corrections)
        ),
        empty="" if batch.is_history else _("None."),
    )
