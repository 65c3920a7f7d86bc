"""Samples: their list and their page."""

from typing import Any

from django.contrib import admin
from django.db import models
from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext_lazy as _

from apps.inspections.admin.cards import entry_link, summary
from apps.inspections.models import CardVerdict, InspectionCard, Sample
from apps.inspections.models.card import VERDICT_TONES
from apps.inspections.services.results import SENDERS
from apps.inspections.worksheets.loading import read_sheets
from apps.products.models.specification import SAMPLE
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import User


@admin.register(Sample)
class SampleAdmin(RecordAdmin):
    about = _(
        "What was tested apart from any batch's release. Its results are judged and investigated like all others."
    )
    search_rank = None
    columns = ["number", "title", "taken_at", "verdict", "status"]
    facts = ["taken_for", "taken_at", "specification", "source_system"]
    badges = ["verdict", "status"]
    filters = ["product", "status", "taken_at", "number"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        cards = InspectionCard.objects.filter(sample=OuterRef("pk"))
        return super().rows(user).annotate(card_verdict=Subquery(cards.values("verdict")))

    @admin.display(description=_("Verdict"))
    def verdict(self, sample: Any) -> Badge:
        verdict = sample.card_verdict
        return (
            Badge(CardVerdict(verdict).label, VERDICT_TONES[verdict])
            if verdict
            else Badge(_("No results"), "plain")
        )

    @admin.display(description=_("Taken for"))
    def taken_for(self, sample: Sample) -> Any:
        return sample.record


@panel(Sample, -10)
def sample_results(sample: Sample, user: User) -> Panel | None:
    (sheet,) = read_sheets(sample, SAMPLE)
    links = [Link(_("Open its card"), sheet.card.get_absolute_url())] if sheet.card else []
    if user.has_role(*SENDERS) and not (sample.is_locked or sample.is_history):
        links.append(entry_link(sample, SAMPLE, _("Enter results")))
    rows = [
        summary(line, bool((found := line.reportable()) and found.is_beyond_alert))
        for line in sheet.all_lines()
    ]
    return table(_("Results"), [_("Test"), _("Requirement"), _("Result"), _("Verdict")], rows, links=links)
