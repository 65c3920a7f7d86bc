"""An import, from its upload to QA's reconciliation, and the mappings that people keep."""

from typing import Any, Self

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Count, kinds
from frame.imports.mapping import Mapping, Plan, plan_for
from frame.records.models import Record, StoredFile, User
from frame.records.models.base import models_by_table
from frame.records.roles import QUALITY_STAFF, Role

IMPORTERS = (Role.ANALYST, Role.QA, Role.LAB_SYSTEM)


def kind_choices() -> list[tuple[str, Any]]:
    return [(key, kinds[key].label) for key in sorted(kinds)]


class Mapped(Record):
    kind = models.CharField(_("kind"), max_length=40, choices=kind_choices)
    columns = models.JSONField(_("columns"), default=dict, blank=True)
    values = models.JSONField(_("constants and options"), default=dict, blank=True)
    translations = models.JSONField(_("translations"), default=dict, blank=True)

    class Meta:
        abstract = True

    @property
    def mapping(self) -> Mapping:
        return Mapping(self.columns, self.values, self.translations)


class SavedMapping(Mapped):
    name = models.CharField(_("name"), max_length=100, unique=True)
    headers = models.JSONField(_("headers"), default=list)
    is_retired = models.BooleanField(_("retired"), default=False)

    code_field = "name"

    class Meta:
        verbose_name = _("saved mapping")
        verbose_name_plural = _("saved mappings")

    def __str__(self) -> str:
        return self.name


class Status(models.TextChoices):
    DRAFT = "draft", _("Uploaded")
    WAITING = "waiting", _("Waiting")
    RUNNING = "running", _("Running")
    CHECKED = "checked", _("Dry run passed")
    REFUSED = "refused", _("Refused")
    IMPORTED = "imported", _("Imported")
    RECONCILED = "reconciled", _("Reconciled")
    REPEAT = "repeat", _("Imported before")
    CANCELLED = "cancelled", _("Cancelled")
    UNDOING = "undoing", _("Being withdrawn")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class Then(models.TextChoices):
    """What a program wants done with the file that it sends."""

    PREVIEW = "preview"
    DRY_RUN = "dry_run"
    IMPORT = "import"


OPEN = (Status.DRAFT, Status.CHECKED, Status.REFUSED)
PENDING = (Status.WAITING, Status.RUNNING, Status.UNDOING)
LOADED = (Status.IMPORTED, Status.RECONCILED, Status.UNDOING)


def _changes_more_than(columns: str) -> str:
    return f"to_jsonb(OLD) - '{{{columns}}}'::text[] <> to_jsonb(NEW) - '{{{columns}}}'::text[]"


class Import(Mapped):
    number = models.CharField(_("number"), max_length=20, unique=True)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.DRAFT)
    name = models.CharField(_("file name"), max_length=255)
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+", verbose_name="SHA-256")
    history_from = models.CharField(
        _("history from"),
        max_length=100,
        blank=True,
        help_text=_(
            "Name the other system if this is its history, which opens no case, holds no batch and supports "
            "no release. Leave it empty for live data."
        ),
    )
    saved_mapping = models.ForeignKey(
        SavedMapping, models.PROTECT, null=True, blank=True, verbose_name=_("saved mapping")
    )
    uploaded_by = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("uploaded by"))
    uploaded_at = models.DateTimeField(_("uploaded at"), auto_now_add=True)
    preview = models.JSONField(default=dict, blank=True)

    run_by = models.ForeignKey(
        User, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("run by")
    )
    is_dry_run = models.BooleanField(_("dry run"), default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    finished_at = models.DateTimeField(_("finished at"), null=True, blank=True)
    rows = models.PositiveIntegerField(_("rows in the file"), null=True, blank=True)
    counts = models.JSONField(_("counts"), default=dict, blank=True)
    notes = models.JSONField(_("how the file was read"), default=list, blank=True)
    problems = models.JSONField(_("problems"), default=list, blank=True)
    identity = models.CharField(max_length=64, blank=True)
    repeats = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("imported before as")
    )

    rows_in_source = models.PositiveIntegerField(
        _("rows in the other system"),
        null=True,
        blank=True,
        help_text=_("Count them in that system or in its own report, not in this file."),
    )
    explanation = models.TextField(
        _("explanation"), blank=True, max_length=10_000, help_text=_("Needed if the two counts differ.")
    )

    first_entry = models.BigIntegerField(null=True, blank=True)
    last_entry = models.BigIntegerField(null=True, blank=True)
    """Between these two, the audit entries whose reason is the import's number are all that it did."""
    withdrawal = models.JSONField(_("what the withdrawal removed"), default=dict, blank=True)
    """By table: how many rows `left`, and how many `stayed` because other records use them."""

    code_field = "number"
    unsigned = ("withdrawal",)
    unaudited = ("first_entry", "last_entry", "preview", "attempts", "problems", "identity")
    contributors = IMPORTERS
    tones = {
        **dict.fromkeys([Status.CHECKED, *LOADED], "good"),
        **dict.fromkeys(PENDING, "warn"),
        **dict.fromkeys([Status.DRAFT, Status.REPEAT, Status.CANCELLED, Status.WITHDRAWN], "plain"),
        Status.REFUSED: "bad",
    }

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        indexes = [models.Index(fields=["id"], condition=Q(status__in=PENDING), name="pending_imports")]
        constraints = [
            models.UniqueConstraint(
                fields=["identity"], condition=Q(status__in=LOADED), name="a_file_is_imported_once"
            )
        ]
        triggers = [
            pgtrigger.Protect(
                name="finished_import_is_locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status IN ('reconciled', 'repeat', 'cancelled', 'withdrawn') OR "
                    "(OLD.status = 'imported' AND (NEW.status NOT IN ('reconciled', 'undoing') OR "
                    f"{_changes_more_than('status,attempts,problems,rows_in_source,explanation')})) OR "
                    f"(OLD.status = 'undoing' AND {_changes_more_than('status,attempts,problems,withdrawal')})"
                ),
            )
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def sha256(self) -> str:
        return self.file_id

    @property
    def plan(self) -> Plan:
        headers, unnamed = self.preview.get("headers", []), self.preview.get("unnamed", [])
        return plan_for(kinds[self.kind], self.mapping, headers, unnamed)

    @property
    def examples(self) -> dict[str, list[str]]:
        """Each header of the file, with the first values below it."""
        return {
            header: [row[place] for row in self.preview["rows"] if row[place]]
            for place, header in enumerate(self.preview.get("headers", []))
        }

    @property
    def worded_counts(self) -> dict[str, int]:
        """An import from version 0.1.0 has the words themselves where later ones have a code."""
        return {str(Count.find(code) or code): number for code, number in self.counts.items()}

    @property
    def foreseen(self) -> list[dict[str, Any]]:
        """The problems that the preview expects of a run."""
        return list(self.preview.get("foreseen", [])) if self.status == Status.DRAFT else []

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field == "counts":
            return "; ".join(f"{what}: {number}" for what, number in cls(counts=value).worded_counts.items())
        if field == "withdrawal":
            return "; ".join(
                f"{what}: {left}" for what, left, _stayed in cls(withdrawal=value).withdrawn_rows
            )
        return value

    @property
    def withdrawn_rows(self) -> list[tuple[Any, int, int]]:
        """Each kind of record, with how many left and how many stayed."""
        left, stayed = self.withdrawal.get("left", {}), self.withdrawal.get("stayed", {})
        kinds_of_record = {table: models_by_table().get(table) for table in left | stayed}
        return [
            (model._meta.verbose_name_plural if model else table, left.get(table, 0), stayed.get(table, 0))
            for table, model in kinds_of_record.items()
            if not (model and model._meta.auto_created)
        ]

    @classmethod
    def earlier_systems(cls) -> list[str]:
        history = cls.objects.filter(status__in=LOADED).exclude(history_from="")
        return list(history.order_by("history_from").values_list("history_from", flat=True).distinct())

    @property
    def is_unsettled(self) -> bool:
        return bool(self.problems or self.foreseen)

    @property
    def is_locked(self) -> bool:
        return self.status in (Status.RECONCILED, Status.WITHDRAWN)

    def signed_content(self) -> dict[str, Any]:
        """A withdrawal is signed before a worker carries it out, which changes nothing else that was signed."""
        content = super().signed_content()
        return content | {"status": Status.UNDOING.value} if self.status == Status.WITHDRAWN else content

    @property
    def awaits_reconciliation(self) -> bool:
        return self.status == Status.IMPORTED and bool(self.history_from)

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        rows = super().visible_to(user)
        if not user.has_role(*QUALITY_STAFF):
            return rows.filter(uploaded_by=user)
        closed = [key for key, kind in kinds.items() if kind.confidants and not kind.confidants(user)]
        return rows.filter(~Q(kind__in=closed) | Q(uploaded_by=user))
