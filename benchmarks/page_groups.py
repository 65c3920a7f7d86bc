"""What `pages` opens, as `{name: (account, address)}`."""

from datetime import timedelta
from functools import cache
from types import SimpleNamespace
from urllib.parse import urlencode

from django.contrib import admin
from django.urls import reverse
from django.utils import timezone

from apps.capa.models import Nonconformance
from apps.complaints.models import Complaint, Recall
from apps.products.models import Batch
from apps.reviews.models import ProductReview
from frame.documents.models import IssuedDocument
from frame.metrics.kept import DASHBOARD
from frame.records.models import User
from harness.every_page import PEOPLE, every_page

Pages = dict[str, tuple[User, str]]
EXPORTED_DAYS = 14
COUNTING = (
    "reviews_productreview_change",
    "management_review_managementreview_change",
    "metrics",
    "training_matrix",
    "api:metrics",
)
"""These sum up a whole period or register, so they are among the `reviews`."""


def people() -> SimpleNamespace:
    return SimpleNamespace(**User.objects.in_bulk(PEOPLE, field_name="username"))


def _as_qa(addresses: dict[str, str]) -> Pages:
    qa = people().qa
    return {name: (qa, url) for name, url in addresses.items()}


@cache
def _every_page() -> Pages:
    return every_page(people())


def pages() -> Pages:
    year = DASHBOARD.current().values
    behind = {
        "month": year["reported"].months[5],
        "cause": year["by_cause"].series.tallies[0],
        "closed": year["closed"].months[5],
        "recurrence": year["recurrence"].total.part,
        "effective": year["effective_actions"].total.part,
        "right first time": year["right_first_time"].total.part,
    }
    found = {name: page for name, page in _every_page().items() if not name.startswith(COUNTING)}
    return found | _as_qa({f"figure {name}": tally.selection.url for name, tally in behind.items()})


def printed() -> Pages:
    live = Batch.objects.filter(source_system="")
    records = {
        "certificate": live.filter(status="released", holds=None).exclude(
            pk__in=IssuedDocument.objects.values("record_id")
        ),
        "issued_document_file": IssuedDocument.objects.all(),
        "nonconformance_report": Nonconformance.objects.filter(status="closed", source_system=""),
        "batch_package": live.filter(alarms__isnull=False),
        "recall_report": Recall.objects.filter(status="closed"),
        "complaint_reply": Complaint.objects.filter(status="closed", source_system=""),
    }
    return _as_qa(
        {name: reverse(f"admin:{name}", args=[rows.earliest("pk").pk]) for name, rows in records.items()}
    )


def reviews() -> Pages:
    pdf = reverse("admin:product_review", args=[ProductReview.objects.get(status="draft").pk])
    counting = {name: page for name, page in _every_page().items() if name.startswith(COUNTING)}
    return counting | _as_qa({"A product review's PDF": pdf})


def exports() -> Pages:
    """Export each list as CSV, and one for Excel too. Where a list can be narrowed to some days, it is."""
    today, users, found = timezone.localdate(), vars(people()), {}
    days = {"after": today - timedelta(EXPORTED_DAYS), "before": today}
    for model, listing in admin.site._registry.items():
        reader = next(users[name] for name in PEOPLE if users[name].has_role(*model.readers))
        dates = [
            name.removesuffix("_after") for name in listing.filterset.base_filters if name.endswith("_after")
        ]
        period = {f"{date}_{end}": day for date in dates[-1:] for end, day in days.items()}
        for file_type in ("csv", "xlsx") if model is Nonconformance else ("csv",):
            name = f"{model._meta.verbose_name_plural}, {f'{EXPORTED_DAYS} days' if period else 'all'}, {file_type}"
            found[name] = reader, f"{listing.list_link().url}?{urlencode(period | {'export': file_type})}"
    return found
