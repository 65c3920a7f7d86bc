from typing import Any

import django_filters
from django.contrib import admin
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.lookups import Exact
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters.widgets import BooleanWidget

from apps.products.conditions import Blocker, review_of
from apps.products.filtering import by_batch
from apps.products.forms import LIMIT_FIELDS
from apps.products.models import Batch, Characteristic, Hold, Limit, Product, Specification
from apps.products.names import LABORATORY
from apps.products.trail_review import latest_review
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, value_of
from frame.records.models import User
from frame.records.roles import QUALITY_STAFF
from frame.site.kept_rows import Kept
from frame.workflow.standing import links, offered_on_list

BATCH_COLUMNS = ["self", "status", "manufactured_on"]


@admin.register(Product)
class ProductAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 60)
    about = _("Each one's page has its trends, specifications and batches.")
    search_rank = 30
    columns = ["code", "name", "kind"]
    facts = [*columns, "description"]
    filters = ["kind"]
    search_fields = ["code", "name"]
    ordering = ["code"]


def _standing(version: Any) -> Any:
    if version.status == Specification.Status.APPROVED:
        if version.is_replaced:
            return Badge(_("Replaced"), "plain")
        if version.effective_on > timezone.localdate():
            return Badge(_("Approved, not yet in force"), "warn")
    return value_of(version, "status")


@panel(Product, 30)
def versions(product: Product, user: User) -> Panel | None:
    found = product.specifications.annotate(is_replaced=Specification.replaced()).order_by("-version")
    return table(
        _("Specifications"),
        [_("Specification"), _("Status"), _("Effective from"), _("What changes, and why")],
        ([version, _standing(version), version.effective_on, version.change] for version in found),
        empty=_("None yet. Add the characteristics, then draft a specification with their limits."),
    )


@panel(Product, 31)
def characteristics(product: Product, user: User) -> Panel | None:
    return records_table(
        _("Characteristics"),
        product.characteristics.all(),
        ["self", "code", "kind", "unit", "aliases"],
        empty=_("None yet. A characteristic is anything that is tested, such as assay or appearance."),
    )


@panel(Product, 80)
def latest_batches(product: Product, user: User) -> Panel | None:
    more = [Link(_("All batches"), Batch.list_url(product=product.code))]
    more += [
        Link(offer.step.label, Batch.list_url(offer.step.name, product=product.code))
        for offer in offered_on_list(Batch, user)
    ]
    latest = product.batches.order_by("-id")[:10]
    return records_table(_("Latest batches"), latest, BATCH_COLUMNS, empty=_("None yet."), links=more)


@admin.register(Characteristic)
class CharacteristicAdmin(RecordAdmin):
    about = _("What is tested, such as assay. One is added on its product's page.")
    columns = ["name", "product", "code", "kind", "unit"]
    facts = [*columns, "options", "aliases"]
    filters = ["product", "code", "kind"]
    search_fields = ["code", "name"]


@admin.register(Specification)
class SpecificationAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 70, roles=())
    about = _("A new version is drafted on its product's page, and approved by someone who did not write it.")
    columns = ["name", "standing", "effective_on", "change"]
    facts = ["product", "product_name", "version", "effective_on", "authors", "change"]
    badges = ["standing"]
    filters = ["product", "status"]
    search_fields = ["product__code", "product__name"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        return super().rows(user).annotate(is_replaced=Specification.replaced())

    @admin.display(description=_("Status"))
    def standing(self, specification: Any) -> Any:
        return _standing(specification)

    @admin.display(description=_("Specification"))
    def name(self, specification: Specification) -> str:
        return str(specification)


@panel(Specification)
def limits(specification: Specification, user: User) -> Panel | None:
    return table(
        _("Limits"),
        [_("Test"), _("Requirement"), _("Alert limits"), _("Method"), _("How it is judged")],
        (
            [limit, limit.requirement, _alert_limits(limit), limit.method, _how_judged(limit)]
            for limit in specification.limits.select_related("characteristic")
        ),
        empty=_("None yet."),
        help=_("Open a limit to edit it.") if links(specification, user, "add-limit") else "",
        links=links(specification.product, user, "draft-specification"),
    )


def _alert_limits(limit: Limit) -> list[str]:
    return [
        f"{sign} {bound}" for sign, bound in (("≥", limit.alert_lower), ("≤", limit.alert_upper)) if bound
    ]


def _possible_range(limit: Limit) -> str:
    bounds = [
        f"{sign} {bound}" for sign, bound in zip("≥≤", limit.possible_range, strict=True) if bound.is_finite()
    ]
    return _("Possible: %(range)s") % {"range": ", ".join(bounds)} if bounds else ""


def _how_judged(limit: Limit) -> str:
    parts = [
        limit.replicates > 1 and _("%(count)d replicates") % {"count": limit.replicates},
        (limit.replicates > 1 or limit.rule != Limit.Rule.EACH) and limit.get_rule_display(),
        limit.formula and f"= {limit.formula}",
        limit.formula
        and _("Inputs below a limit: %(how)s") % {"how": limit.get_below_limit_display().lower()},
        _possible_range(limit),
        limit.lod and f"LOD {limit.lod}",
        limit.loq and f"LOQ {limit.loq}",
    ]
    return "\n".join(str(part) for part in parts if part)


@admin.register(Limit)
class LimitAdmin(RecordAdmin):
    about = _("The lines of every specification. They are added and edited while it is a draft.")
    columns = ["characteristic", "specification", "stage", "requirement"]
    facts = list(dict.fromkeys([*columns, *LIMIT_FIELDS]))
    filters = [("product", "specification__product"), ("specification", "specification__id"), "stage"]


@admin.register(Batch)
class BatchAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 10)
    search_rank = 20
    columns = ["number", "product", "status", "hold", "manufactured_on", "expires_on"]
    shortcuts = [
        (_("Not yet released"), f"status={Batch.Status.IN_PROGRESS}"),
        (_("On hold or flagged"), "held=true"),
        (_("Released"), f"status={Batch.Status.RELEASED}"),
        (_("Rejected"), f"status={Batch.Status.REJECTED}"),
    ]
    facts = [
        *["product", "number", "specification", "manufactured_on", "expires_on"],
        *["quantity", "released_on", "decided_on", "source_system"],
    ]
    badges = ["status", "hold"]
    filters = [
        "product",
        ("number", django_filters.CharFilter("number", "iexact", label=_("Batch number"))),
        "status",
        (
            "held",
            django_filters.BooleanFilter("is_held", label=_("On hold or flagged"), widget=BooleanWidget),
        ),
        "manufactured_on",
        "decided_on",
        "released_on",
    ]
    search_fields = ["code"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        # Asked of the outer row, so that Postgres looks batch by batch and does not first gather every hold.
        is_rejected = Exact(OuterRef("status"), Batch.Status.REJECTED)
        standing = Hold.objects.filter(batch=OuterRef("pk"), lifted_at=None).exclude(is_rejected)
        return super().rows(user).annotate(is_held=Exists(standing))

    @admin.display(description=_("Hold"))
    def hold(self, batch: Any) -> Badge | None:
        if not batch.is_held:
            return None
        return (
            Badge(_("Flagged"), "bad")
            if batch.status == Batch.Status.RELEASED
            else Badge(_("On hold"), "warn")
        )

    def named(self, words: str) -> Q:
        codes = [words.upper(), Batch.code_for(*words.partition(" ")[::2])]
        return Q(number__iexact=words) | Q(code__in=codes)


@panel(Batch, 5)
def release_review(batch: Batch, user: User) -> Panel | None:
    if batch.is_locked or batch.is_history:
        return None
    rows: list[list[Any]] = []
    for title, blockers in review_of(batch):
        rows += [
            [
                title,
                Badge(_("Needs a justification"), "warn")
                if blocker.can_be_justified
                else Badge(_("Blocks"), "bad"),
                _why(blocker),
                blocker.record,
            ]
            for blocker in blockers
        ] or [[title, Badge(_("Met"), "good"), None, None]]
    return table(_("Conditions of release"), [_("Condition"), _("State"), _("Why"), _("See")], rows)


def _why(blocker: Blocker) -> str:
    others = [_("Someone other than %(name)s must sign.") % {"name": user} for user in blocker.barred]
    return "\n".join(map(str, [blocker.text, *others]))


@panel(Batch, 8)
def holds(batch: Batch, user: User) -> Panel | None:
    return records_table(
        _("Holds"),
        Kept(batch.pk, lambda pk: Hold.objects.filter(batch=pk).order_by("-id")),
        ["self", "reason", "lot", "placed_at", "lifted_at"],
    )


@panel(Batch, 75)
def trail_review(batch: Batch, user: User) -> Panel | None:
    may_see = user.has_role(*QUALITY_STAFF)
    return latest_review(batch) if may_see and batch.released_on and batch.is_locked else None


@panel(Batch, 70)
def lots_consumed(batch: Batch, user: User) -> Panel | None:
    return records_table(
        _("Lots consumed"), Kept(batch.pk, lambda pk: Batch(pk=pk).lots.order_by("id")), BATCH_COLUMNS
    )


@panel(Batch, 69)
def process_summaries(batch: Batch, user: User) -> Panel | None:
    rows = batch.summaries.order_by("id").values_list("name", "text", "unit")
    return table(_("Process summaries"), [_("Name"), _("Value"), _("Unit")], map(list, rows))


@panel(Batch, 71)
def went_into(batch: Batch, user: User) -> Panel | None:
    return records_table(
        _("Went into"), Kept(batch.pk, lambda pk: Batch(pk=pk).went_into.order_by("id")), BATCH_COLUMNS
    )


@admin.register(Hold)
class HoldAdmin(RecordAdmin):
    about = _("A hold blocks a batch's release until QA lifts it. On a released batch it shows as a flag.")
    shortcuts = [(_("Standing"), "standing=true")]
    columns = ["placed_at", "batch", "reason", "lifted_at"]
    facts = ["batch", "reason", "cause", "lot", "placed_by", "placed_at", "lifted_at"]
    search_fields = ["reason"]
    filters = [
        "batch__product",
        by_batch("batch"),
        (
            "standing",
            django_filters.BooleanFilter("lifted_at", "isnull", label=_("Standing"), widget=BooleanWidget),
        ),
    ]

    @admin.display(description=_("Caused by"))
    def cause(self, hold: Hold) -> Any:
        return None if hold.record_model is Batch else hold.record


@panel(Batch, 72)
def further_downstream(batch: Batch, user: User) -> Panel | None:
    descendants = Batch.objects.filter(pk__in=[pk for _lot, pk in Batch.descendants([batch.pk])])
    return records_table(
        _("Went into, through other batches"),
        descendants.exclude(lots=batch).order_by("pk"),
        ["self", "status", "manufactured_on"],
    )
