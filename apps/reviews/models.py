"""Documents as they were issued, and the product quality review."""

from typing import Any

import pgtrigger
from django.db import models
from django.db.models import Exists, F, Func, OuterRef, Q, Subquery
from django.db.models.functions import Now
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.capa.models.nonconformance import long_text
from apps.products.models import Product
from apps.records.display import Badge
from apps.records.models import Attached, AuditEntry, Record, StoredFile, User
from apps.records.roles import QUALITY_STAFF, Role
from apps.records.trigrams import word_indexes

PACKAGE_READERS = (Role.QA, Role.AUDITOR)


class DocumentQuerySet(models.QuerySet["IssuedDocument"]):
    def with_standing(self) -> Any:
        same = {name: OuterRef(name) for name in ("record_table", "record_id", "kind")}
        trail = Source.trail(OuterRef("table_name"), OuterRef("row_id"))
        entries_now = Subquery(trail.values(count=Func("pk", function="count")))
        changed = Source.objects.filter(document=OuterRef("pk")).exclude(entries=entries_now)
        return self.annotate(
            is_flagged=Exists(Flag.objects.filter(document=OuterRef("pk"))),
            is_superseded=Exists(IssuedDocument.objects.filter(pk__gt=OuterRef("pk"), **same)),
            is_outdated=Exists(changed),
        )


class IssuedDocument(Attached, Record):
    """The bytes that left the QA department. Its `record` is the batch, nonconformance or review."""

    class Kind(models.TextChoices):
        CERTIFICATE = "certificate", _("Certificate of analysis")
        REPORT = "nonconformance_report", _("Nonconformance report")
        REVIEW = "product_review", _("Product quality review")
        PACKAGE = "batch_package", _("Batch package")

    number = models.CharField(_("number"), max_length=30, unique=True)
    kind = models.CharField(_("kind"), max_length=25, choices=Kind.choices)
    subject = models.TextField(_("for"))
    file = models.ForeignKey(StoredFile, models.PROTECT, verbose_name=_("SHA-256"), related_name="+")
    issued_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("issued by"), related_name="+")
    issued_at = models.DateTimeField(_("issued"), db_index=True)

    objects = DocumentQuerySet.as_manager()
    is_flagged: bool
    is_superseded: bool
    is_outdated: bool
    """These come from `with_standing`."""
    code_field = "number"
    append_only = True

    class Meta(Attached.Meta):
        verbose_name = _("issued document")
        verbose_name_plural = _("issued documents")
        indexes = [*Attached.Meta.indexes, *word_indexes("document", "number", "subject")]

    def __str__(self) -> str:
        return self.number

    @classmethod
    def visible_to(cls, user: User) -> Any:
        """Beyond certificates, a document holds the trail or models' grades, which not everyone may read."""
        documents = cls.objects.with_standing()
        if user.has_role(*PACKAGE_READERS):
            return documents
        if user.has_role(*QUALITY_STAFF):
            return documents.exclude(kind=cls.Kind.PACKAGE)
        return documents.filter(kind=cls.Kind.CERTIFICATE)

    @classmethod
    def issued_for(cls, record: Record) -> Any:
        """Return a record's documents, newest first."""
        return (cls.objects.with_standing() & cls.of(record)).order_by("-pk")

    @property
    def standing(self) -> Badge:
        if self.is_flagged:
            return Badge(_("Flagged"), "bad")
        if self.is_superseded:
            return Badge(_("Superseded"))
        return Badge(_("Out of date"), "warn") if self.is_outdated else Badge(_("Latest"), "good")

    @property
    def file_name(self) -> str:
        """The content never changes, so the name carries the warning."""
        marks = {
            "-FLAGGED": self.is_flagged,
            "-SUPERSEDED": self.is_superseded,
            "-OUT-OF-DATE": self.is_outdated,
        }
        warning = next((mark for mark, applies in marks.items() if applies), "")
        return f"{self.number}{warning}.{'zip' if self.kind == self.Kind.PACKAGE else 'pdf'}"

    @property
    def download_url(self) -> str:
        return reverse("admin:issued_document_file", args=[self.pk])


class Flag(Record):
    """Why an issued document can no longer be relied on. Only a new document puts that right."""

    document = models.ForeignKey(
        IssuedDocument, models.PROTECT, verbose_name=_("document"), related_name="flags"
    )
    reason = models.TextField(_("reason"))
    at = models.DateTimeField(_("time"), db_default=Now())

    part_of = "document"
    append_only = True

    class Meta:
        verbose_name = _("flag")
        verbose_name_plural = _("flags")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.reason

    def get_absolute_url(self) -> str:
        return IssuedDocument(pk=self.document_id).get_absolute_url()


class Source(models.Model):
    """A record that an issued document tells of. Once its trail has grown, the document is out of date."""

    document = models.ForeignKey(IssuedDocument, models.PROTECT, related_name="sources")
    table_name = models.TextField()
    row_id = models.BigIntegerField()
    entries = models.IntegerField()
    """How long its trail was. A time would miss a change that began earlier and committed later."""

    append_only = True

    def __str__(self) -> str:
        return f"{self.table_name}:{self.row_id}"

    @staticmethod
    def trail(table: Any, row_id: Any) -> models.QuerySet[AuditEntry]:
        """Issuing a document is on its record's trail, and is no change of that record."""
        return AuditEntry.of(table, row_id).exclude(table_name=IssuedDocument._meta.db_table)

    @classmethod
    def as_it_stands(cls, record: Record) -> "Source":
        table = record._meta.db_table
        return cls(table_name=table, row_id=record.pk, entries=cls.trail(table, record.pk).count())


class ProductReview(Record):
    """What QA writes about a period. The figures are gathered when it is printed, and kept once it is approved."""

    class Status(models.TextChoices):
        DRAFT = "draft", _("Draft")
        APPROVED = "approved", _("Approved")
        CANCELLED = "cancelled", _("Cancelled")

    number = models.CharField(_("number"), max_length=30, unique=True, editable=False)
    product = models.ForeignKey(Product, models.PROTECT, verbose_name=_("product"), related_name="reviews")
    first_day = models.DateField(_("first day of the period"))
    last_day = models.DateField(_("last day of the period"))
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.DRAFT)
    authors = models.ManyToManyField(User, verbose_name=_("authors"), related_name="+")

    evaluation = long_text(
        _("evaluation of the data"), _("What the failures, trends, nonconformances and alarms show.")
    )
    materials = long_text(
        _("starting and packaging materials"), _("Suppliers, new sources and the supply chain.")
    )
    changes = long_text(
        _("changes and variations"), _("To processes, methods and the marketing authorisation.")
    )
    stability = long_text(_("stability"), _("The programme's results, and any adverse trend."))
    complaints = long_text(_("complaints, returns and recalls"))
    qualification = long_text(
        _("qualification and agreements"), _("Equipment, utilities and contracted work.")
    )
    follow_up = long_text(_("follow-up of the last review"), _("What became of its recommendations."))
    conclusion = long_text(
        _("conclusion and recommendations"),
        _("Whether the process is consistent and the specification still fits. Needed for approval."),
    )

    totals = models.JSONField(_("counts at approval"), default=dict, blank=True, editable=False)

    shown_digest = ""
    """What `gathered` last found, and so what a signing page was checked against."""
    SECTIONS = (
        *("evaluation", "materials", "changes", "stability", "complaints", "qualification"),
        *("follow_up", "conclusion"),
    )
    code_field = "number"
    readers = QUALITY_STAFF
    contributors = (Role.ANALYST, Role.QA)
    tones = {Status.DRAFT: "warn", Status.APPROVED: "good", Status.CANCELLED: "plain"}

    class Meta:
        verbose_name = _("product quality review")
        verbose_name_plural = _("product quality reviews")
        constraints = [
            models.CheckConstraint(
                condition=Q(first_day__lte=F("last_day")),
                name="review_period_in_order",
                violation_error_message=_("The period ends before it begins."),
            ),
            models.CheckConstraint(
                condition=~Q(status="approved", conclusion=""), name="approved_review_has_a_conclusion"
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="identity", fields=["number", "product", "first_day", "last_day"]),
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__status="cancelled")
                | (pgtrigger.Q(old__status="approved") & ~pgtrigger.Q(new__status="draft")),
            ),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.APPROVED

    @property
    def is_draft(self) -> bool:
        return self.status == self.Status.DRAFT

    @property
    def period(self) -> str:
        return _("%(first)s to %(last)s") % {"first": self.first_day, "last": self.last_day}

    def gathered(self) -> str:
        from apps.reviews.documents.product_review import gather  # That module imports this one.

        review = ProductReview.objects.filter(pk=self.pk, status=self.Status.DRAFT).first()
        self.shown_digest = gather(review).digest if review else ""
        return self.shown_digest or super().gathered()
