from datetime import date, timedelta
from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from qms import sdk

QUESTIONS = [
    _("Does it affect a validated process, method, system or cleaning?"),
    _("Does it affect a registration, or need a notice to an authority or a customer?"),
    _("Could it affect stability or shelf life?"),
    _("Does anyone need training?"),
]
"""What a site starts with."""


def day(label: Any, help_text: Any = "") -> Any:
    return models.DateField(label, null=True, blank=True, help_text=help_text)


def kinds_of_version() -> list[tuple[str, Any]]:
    metas = (each.model._meta for each in sdk.Versioned.all())
    return [(meta.label_lower, meta.verbose_name_plural.capitalize()) for meta in metas]


class ChangeRules(sdk.Setting):
    """There is one row, made when it is first needed."""

    required_for = ArrayField(
        models.CharField(max_length=100, choices=kinds_of_version),
        verbose_name=_("a change is required for"),
        default=list,
        blank=True,
        help_text=_("Every version after the first then takes effect only through a change."),
    )

    class Meta:
        verbose_name = verbose_name_plural = _("rules for changes")

    def __str__(self) -> str:
        return gettext("Rules for changes")

    @classmethod
    def current(cls) -> "ChangeRules":
        if rules := cls.objects.first():
            return rules
        with sdk.acting(sdk.system_user("changes")):
            rules, is_new = cls.objects.get_or_create(pk=1)
            if is_new:
                Question.objects.bulk_create(Question(rules=rules, text=str(text)) for text in QUESTIONS)
        return rules


class Question(sdk.Setting):
    rules = models.ForeignKey(ChangeRules, models.PROTECT, related_name="questions")
    text = models.CharField(_("question"), max_length=300)
    function = models.ForeignKey(
        sdk.Team,
        models.PROTECT,
        verbose_name=_("if yes, approved also by"),
        null=True,
        blank=True,
        related_name="+",
    )
    is_active = models.BooleanField(_("in use"), default=True)

    part_of = "rules"

    class Meta:
        verbose_name = _("question on impact")
        verbose_name_plural = _("questions on impact")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text


class Change(sdk.Assignable):
    class Status(models.TextChoices):
        REQUESTED = "requested", _("Requested")
        ASSESSED = "assessed", _("Awaits approval")
        APPROVED = "approved", _("Being implemented")
        EFFECTIVE = "effective", _("In effect")
        CLOSED = "closed", _("Closed")
        CANCELLED = "cancelled", _("Rejected or cancelled")

    class Kind(models.TextChoices):
        PERMANENT = "permanent", _("Permanent")
        TEMPORARY = "temporary", _("Temporary")

    class Outcome(models.TextChoices):
        AS_INTENDED = "as_intended", _("It worked as intended")
        NOT_AS_INTENDED = "not_as_intended", _("It did not work as intended")

    number = models.CharField(_("number"), max_length=60, unique=True, editable=False)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.REQUESTED)
    title = models.CharField(_("title"), max_length=200)
    description = sdk.long_text(
        _("what changes, and why"), _("How it is now, how it will be, and the reason."), blank=False
    )
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices, default=Kind.PERMANENT)
    expires_on = day(_("allowed until"), _("For a temporary change."))
    is_emergency = models.BooleanField(_("made before approval, in an emergency"), default=False)
    area = sdk.area()
    products = models.ManyToManyField(sdk.Product, verbose_name=_("products"), blank=True, related_name="+")
    batches = models.ManyToManyField(sdk.Batch, verbose_name=_("batches named"), blank=True, related_name="+")
    actions = models.ManyToManyField(
        sdk.Action, verbose_name=_("called for by"), blank=True, related_name="changes"
    )
    authors = models.ManyToManyField(sdk.User, verbose_name=_("authors"), blank=True, related_name="+")

    criterion = sdk.long_text(_("criterion"), _("What must be true afterwards."))
    days = models.PositiveSmallIntegerField(
        _("days to watch"), default=60, validators=[MinValueValidator(1), MaxValueValidator(1000)]
    )
    characteristics = models.ManyToManyField(
        sdk.Characteristic, verbose_name=_("characteristics to compare"), blank=True, related_name="+"
    )

    requested_on = models.DateField(_("requested"), default=timezone.localdate)
    effective_on = day(_("in effect from"))
    ended_on = day(_("undone"))
    check_on = day(_("to be checked"))
    closed_on = day(_("closed"))
    outcome = models.CharField(_("outcome"), max_length=20, choices=Outcome.choices, blank=True)
    evidence = models.JSONField(_("before and after"), default=dict, blank=True)
    follow_up = models.ForeignKey(
        sdk.Nonconformance,
        models.PROTECT,
        verbose_name=_("follow-up"),
        null=True,
        blank=True,
        related_name="+",
    )
    source_system = models.CharField(_("history from"), max_length=100, blank=True)

    code_field = "number"
    readers = (sdk.Role.REPORTER, *sdk.QUALITY_READERS)
    contributors = sdk.DOERS
    tones = {
        **dict.fromkeys(Status.values, "warn"),
        Status.CLOSED: "good",
        Status.CANCELLED: "plain",
        Outcome.AS_INTENDED: "good",
        Outcome.NOT_AS_INTENDED: "bad",
    }

    class Meta:
        verbose_name = _("change")
        verbose_name_plural = _("changes")
        indexes = [models.Index(fields=["status"], name="change_by_status")]
        constraints = [
            models.CheckConstraint(
                condition=Q(kind="permanent", expires_on=None)
                | Q(kind="temporary", expires_on__isnull=False),
                name="only_a_temporary_change_expires",
                violation_error_message=_(
                    "A temporary change needs its last day, and a permanent one has none."
                ),
            ),
            models.CheckConstraint(
                condition=Q(is_emergency=False) | Q(effective_on__isnull=False),
                name="emergency_change_has_a_date",
            ),
        ]
        triggers = [
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__status="closed", new__status="closed"),
            )
        ]

    def __str__(self) -> str:
        return self.number.replace("~", "/")

    @property
    def summary(self) -> str:
        return self.title

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status__in=PENDING)

    @classmethod
    def lacking_an_owner(cls) -> Q:
        return Q(owner=None, status__in=PENDING)

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.CLOSED and not self.source_system

    def add_author(self, user: sdk.User) -> None:
        self.authors.add(user)

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field != "evidence" or not value:
            return value
        line = gettext("%(of)s. %(figure)s: %(before)s before, %(after)s after.")
        return "\n".join(line % each for each in value["figures"])

    def signed_content(self) -> dict[str, Any]:
        parts = {
            name: sdk.content_of(getattr(self, name).all())
            for name in ("answers", "approvals", "tasks", "items")
        }
        lists = ("products", "batches", "actions", "characteristics")
        links = {name: sorted(getattr(self, name).values_list("pk", flat=True)) for name in lists}
        return super().signed_content() | parts | links

    def lock(self) -> None:
        self.lock_for({})

    def lock_for(self, arguments: dict[str, Any]) -> None:
        """Its batches come first, so that no release overtakes a step that keeps them back."""
        unreleased = sdk.Batch.objects.filter(status=sdk.Batch.Status.IN_PROGRESS)
        named = [each.pk for each in arguments.get("batches", ())]
        sdk.Batch.lock_all([*named, *self.made_under(unreleased).values_list("pk", flat=True)])
        super().lock()

    @classmethod
    def over(cls, batch: Any, product: Any, made_on: Any) -> models.QuerySet["Change"]:
        """Return the changes under which a batch was made. One may come more than once."""
        is_over = Q(ended_on__lt=made_on) | Q(closed_on__lt=made_on)
        by_date = Q(~is_over, products=product, effective_on__lte=made_on)
        return cls.objects.filter(Q(batches=batch) | by_date)

    @classmethod
    def over_outer_batch(cls) -> models.QuerySet["Change"]:
        return cls.over(OuterRef("pk"), OuterRef("product"), outer_day_of_manufacture())

    @classmethod
    def over_batch(cls, batch: sdk.Batch) -> models.QuerySet["Change"]:
        return cls.over(batch.pk, batch.product_id, day_of_manufacture(batch)).distinct().order_by("pk")

    def made_under(self, batches: models.QuerySet[sdk.Batch]) -> models.QuerySet[sdk.Batch]:
        # Written out, so that Postgres looks only at these.
        products = list(self.products.values_list("pk", flat=True)) if self.effective_on else []
        near = Q(product__in=products) | Q(pk__in=list(self.batches.values_list("pk", flat=True)))
        return batches.filter(near, Exists(self.over_outer_batch().filter(pk=self.pk)))

    def plan_the_check(self) -> None:
        assert self.effective_on
        self.check_on = self.effective_on + timedelta(days=self.days)
        if self.ended_on:
            self.check_on = self.ended_on + timedelta(days=1)

    def compared(self) -> dict[str, Any]:
        """Compare the days watched with as many before the change."""
        assert self.effective_on and self.check_on
        tests = self.characteristics.select_related("product")
        return sdk.before_and_after(self.effective_on, (self.check_on - self.effective_on).days, tests)


UNAPPROVED = [Change.Status.REQUESTED, Change.Status.ASSESSED]
PENDING = [*UNAPPROVED, Change.Status.APPROVED]


def day_of_manufacture(batch: sdk.Batch) -> date:
    """A batch without a date may have been made as late as its release, or today."""
    return batch.manufactured_on or batch.decided_on or timezone.localdate()


def outer_day_of_manufacture() -> Coalesce:
    days = OuterRef("manufactured_on"), OuterRef("decided_on"), Value(timezone.localdate())
    return Coalesce(*days, output_field=models.DateField())


class Part(sdk.Record):
    change: Any
    part_of = "change"
    readers = Change.readers

    class Meta:
        abstract = True

    def lock(self) -> None:
        self.change.lock()
        super().lock()


class Answer(Part):
    change = models.ForeignKey(Change, models.PROTECT, verbose_name=_("change"), related_name="answers")
    question = models.CharField(_("question"), max_length=300)
    """As it was worded then."""
    is_affected = models.BooleanField(_("answer"))
    note = sdk.long_text(_("how, or why not"))

    deletable = True

    class Meta:
        verbose_name = _("answer on impact")
        verbose_name_plural = _("answers on impact")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.question


class Approval(Part):
    """A function that must approve, and who has signed for it."""

    change = models.ForeignKey(Change, models.PROTECT, verbose_name=_("change"), related_name="approvals")
    function = models.ForeignKey(sdk.Team, models.PROTECT, verbose_name=_("function"), related_name="+")
    signed_by = models.ForeignKey(
        sdk.User, models.PROTECT, verbose_name=_("approved by"), null=True, blank=True, related_name="+"
    )

    named_with = ("function",)
    deletable = True

    class Meta:
        verbose_name = _("function's approval")
        verbose_name_plural = _("functions' approvals")
        constraints = [
            models.UniqueConstraint(fields=["change", "function"], name="one_approval_per_function")
        ]

    def __str__(self) -> str:
        return str(self.function)


class Item(sdk.Attached, Part):
    """A version, the `record`, that takes effect with the change."""

    change = models.ForeignKey(Change, models.PROTECT, verbose_name=_("change"), related_name="items")
    name = models.CharField(_("version"), max_length=300)

    named_with = ("change",)
    deletable = True

    class Meta:
        verbose_name = _("version carried")
        verbose_name_plural = _("versions carried")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["record_table", "record_id"],
                name="version_in_one_change",
                violation_error_message=_("A change already carries this version."),
            )
        ]

    def __str__(self) -> str:
        return f"{self.change}: {self.name}"

    def get_absolute_url(self) -> str:
        return str(self.change.get_absolute_url())

    @property
    def kind(self) -> Any:
        return sdk.Versioned.find(self.record_model)


class Task(sdk.Assignable, Part):
    class Status(models.TextChoices):
        OPEN = "open", _("Open")
        DONE = "done", _("Done")
        CANCELLED = "cancelled", _("Cancelled")

    change = models.ForeignKey(Change, models.PROTECT, verbose_name=_("change"), related_name="tasks")
    description = sdk.long_text(_("what is to be done"), blank=False)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.OPEN)
    evidence = sdk.long_text(_("evidence"), _("What was done, and where that is recorded."))
    done_by = models.ForeignKey(
        sdk.User, models.PROTECT, verbose_name=_("done by"), null=True, blank=True, related_name="+"
    )

    named_with = ("change",)
    contributors = sdk.DOERS
    tones = {Status.OPEN: "warn", Status.DONE: "good", Status.CANCELLED: "plain"}

    class Meta:
        verbose_name = _("task of a change")
        verbose_name_plural = _("tasks of changes")

    def __str__(self) -> str:
        return gettext("Task %(id)s of %(change)s") % {"id": self.pk, "change": self.change}

    @property
    def summary(self) -> str:
        return str(self.description)

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(
            Q(change__status=Change.Status.APPROVED) | Q(change__is_emergency=True), status=cls.Status.OPEN
        )
