import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from apps.products.documents.review import Period
from apps.products.models import Product
from apps.reviews.gathering import digest, shown_figures
from frame.records.fields import long_text
from frame.records.roles import QUALITY_STAFF, Role
from frame.workflow.approval import Approvable


class ProductReview(Approvable):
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
    def period(self) -> str:
        return _("%(first)s to %(last)s") % {"first": self.first_day, "last": self.last_day}

    @property
    def covered(self) -> Period:
        return Period(self.product, self.first_day, self.last_day)

    def gathered(self) -> str:
        review = ProductReview.objects.filter(pk=self.pk, status=self.Status.DRAFT).first()
        self.shown_digest = digest(shown_figures(review)) if review else ""
        return self.shown_digest or super().gathered()
