from django.db import models
from django.db.models import Q

from qms import sdk


class Audit(sdk.Assignable):
    class Status(models.TextChoices):
        PLANNED = "planned", "Planned"
        REPORTED = "reported", "Reported"
        CLOSED = "closed", "Closed"
        CANCELLED = "cancelled", "Cancelled"

    number = models.CharField(max_length=30, unique=True, editable=False)
    title = models.CharField(max_length=200)
    area = sdk.area()
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.PLANNED)
    conclusion = models.TextField(blank=True, max_length=10_000)
    authors = models.ManyToManyField(sdk.User, blank=True, related_name="+")

    code_field = "number"
    contributors = (sdk.Role.ANALYST, sdk.Role.QA)
    tones = {Status.PLANNED: "warn", Status.REPORTED: "warn", Status.CLOSED: "good"}

    class Meta:
        verbose_name = "internal audit"

    def __str__(self) -> str:
        return self.number

    @property
    def summary(self) -> str:
        return self.title

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status=cls.Status.PLANNED)

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.CLOSED

    def add_author(self, user: sdk.User) -> None:
        self.authors.add(user)

    def signed_content(self) -> dict:
        return super().signed_content() | {"findings": sdk.content_of(self.findings.all())}


class Finding(sdk.Record):
    class Status(models.TextChoices):
        OPEN = "open", "Open"
        RESOLVED = "resolved", "Resolved"

    audit = models.ForeignKey(Audit, models.PROTECT, related_name="findings")
    text = models.TextField("what was found", max_length=10_000)
    batch = models.ForeignKey(sdk.Batch, models.PROTECT, null=True, blank=True, related_name="+")
    raised_by = models.ForeignKey(sdk.User, models.PROTECT, related_name="+")
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN)

    part_of = "audit"
    named_with = ("audit",)
    tones = {Status.OPEN: "bad", Status.RESOLVED: "good"}

    def __str__(self) -> str:
        return f"Finding {self.pk} of {self.audit}"

    @classmethod
    def still_open(cls) -> models.QuerySet["Finding"]:
        return cls.objects.filter(status=cls.Status.OPEN)
