"""Actions, and the checks of their effect."""

from typing import Any, Self

import pgtrigger
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models.nonconformance import (
    IMPORTED_WITHOUT_OWNER,
    Nonconformance,
    sees_every_case,
)
from apps.capa.models.site import DAYS, ListEntry, pick
from apps.products.models import Characteristic
from frame.assignments.models import Assignable
from frame.records.display import as_written
from frame.records.fields import long_text, person
from frame.records.models import Record, User
from frame.records.roles import EVERYONE, WRITERS
from frame.records.trigrams import word_indexes

UNCLASSIFIED = "Not classified"
"""The type of an action that was imported with its words alone."""
VERDICTS = ("effective", "ineffective", "inconclusive")


def _locked_unless(*statuses: str) -> pgtrigger.Trigger:
    """At any other status a row changes only by being reopened, to one of these."""
    condition = ~pgtrigger.Q(old__status__in=statuses) & ~pgtrigger.Q(new__status__in=statuses)
    return pgtrigger.Protect(name="locked", operation=pgtrigger.Update, condition=condition)


class Action(Assignable):
    class Kind(models.TextChoices):
        CORRECTIVE = "corrective", _("Corrective")
        PREVENTIVE = "preventive", _("Preventive")

    class Status(models.TextChoices):
        OPEN = "open", _("Open")
        DONE = "done", _("Done")
        CANCELLED = "cancelled", _("Cancelled")

    number = models.CharField(_("number"), max_length=220, unique=True, editable=False)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices, default=Kind.CORRECTIVE)
    type = pick(ListEntry.List.ACTION_TYPE, null=False, blank=False)
    description = long_text(_("what is to be done"), blank=False)
    status = models.CharField(_("status"), max_length=10, choices=Status.choices, default=Status.OPEN)
    evidence = long_text(_("evidence"), _("What was done, and where that is recorded."))
    done_by = person(_("done by"))
    done_on = models.DateField(_("done"), null=True, blank=True)
    source_system = models.CharField(_("history from"), max_length=100, blank=True)

    code_field = "number"
    readers = EVERYONE
    contributors = WRITERS
    tones = {Status.OPEN: "warn", Status.DONE: "good", Status.CANCELLED: "plain"}

    class Meta:
        verbose_name = _("action")
        verbose_name_plural = _("actions")
        ordering = ["id"]
        indexes = [
            models.Index(fields=["due_on"], condition=Q(status="open"), name="action_open"),
            models.Index(fields=["status"], condition=IMPORTED_WITHOUT_OWNER, name="action_unowned"),
            *word_indexes("action", "number", "description"),
        ]
        triggers = [
            _locked_unless("open"),
            pgtrigger.Trigger(
                name="due_date_needs_extension",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "NEW.due_on IS DISTINCT FROM OLD.due_on AND (NEW.due_on <= OLD.due_on) IS NOT TRUE"
                ),
                func="""
                    IF NOT EXISTS (
                        SELECT FROM capa_extension WHERE record_table = TG_TABLE_NAME AND record_id = NEW.id
                            AND status = 'approved' AND new_due_on = NEW.due_on
                    ) THEN
                        RAISE EXCEPTION 'A due date is put off only by an approved extension';
                    END IF;
                    RETURN NEW;
                """,
            ),
        ]

    def __str__(self) -> str:
        return as_written(self.number)

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        actions = super().visible_to(user)
        if sees_every_case(user):
            return actions
        return actions.filter(pk__in=actions.filter(nonconformances__in=Nonconformance.visible_to(user)))

    @classmethod
    def still_open(cls) -> models.QuerySet["Action"]:
        return cls.objects.filter(status=cls.Status.OPEN)

    @classmethod
    def remedies(cls) -> models.QuerySet["Action"]:
        """Return the actions that count towards closing a case: not the cancelled, nor the ineffective."""
        return cls.objects.exclude(status=cls.Status.CANCELLED).exclude(effectiveness__status="ineffective")

    @classmethod
    def awaiting_work(cls) -> Q:
        return Q(status=cls.Status.OPEN)

    @classmethod
    def lacking_an_owner(cls) -> Q:
        return IMPORTED_WITHOUT_OWNER

    @property
    def summary(self) -> str:
        return str(self.description)


class EffectivenessCheck(Record):
    class Status(models.TextChoices):
        PLANNED = "planned", _("Planned")
        RUNNING = "running", _("Period running")
        DUE = "due", _("Awaits a verdict")
        EFFECTIVE = "effective", _("Effective")
        INEFFECTIVE = "ineffective", _("Ineffective")
        INCONCLUSIVE = "inconclusive", _("Inconclusive")
        CANCELLED = "cancelled", _("Cancelled")

    action = models.OneToOneField(
        Action, models.PROTECT, verbose_name=_("action"), related_name="effectiveness"
    )
    criterion = long_text(_("criterion"), _("What must be true at the end of the period."), blank=False)
    days = models.PositiveSmallIntegerField(
        _("days to watch"), validators=DAYS, help_text=_("Counted from the day after the action is done.")
    )
    characteristic = models.ForeignKey(
        Characteristic,
        models.PROTECT,
        verbose_name=_("characteristic to compare"),
        null=True,
        blank=True,
        related_name="+",
    )
    stream = models.CharField(_("stream to compare"), max_length=100, blank=True)
    status = models.CharField(_("status"), max_length=15, choices=Status.choices, default=Status.PLANNED)
    ends_on = models.DateField(_("last day of the period"), null=True, blank=True)
    evidence = models.JSONField(_("evidence gathered"), default=dict, blank=True, encoder=DjangoJSONEncoder)
    reason = long_text(_("reason for the verdict"))
    decided_on = models.DateField(_("decided"), null=True, blank=True)

    readers = EVERYONE
    contributors = WRITERS
    named_with = ("action",)
    part_of = "action"
    tones = {
        **dict.fromkeys(Status.values, "plain"),
        "due": "warn",
        "effective": "good",
        "ineffective": "bad",
    }

    class Meta:
        verbose_name = _("effectiveness check")
        verbose_name_plural = _("effectiveness checks")
        indexes = [models.Index(fields=["status", "ends_on"], name="check_by_status")]
        triggers = [_locked_unless("planned", "running", "due", "cancelled")]

    def __str__(self) -> str:
        return gettext("Effectiveness of %(action)s") % {"action": self.action}

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field != "evidence" or not value:
            return value
        figure = gettext("%(of)s. %(figure)s: %(before)s before, %(after)s after.")
        lines = [gettext("Before the action: %(before)s. After it: %(after)s.") % value]
        lines += [figure % {name: text or "—" for name, text in each.items()} for each in value["figures"]]
        for heading, cases in cls.recurrences_in(value):
            lines += [f"{heading}: {number} {title}".strip() for number, title in cases]
        return "\n".join(lines)

    @staticmethod
    def recurrences_in(evidence: dict[str, Any]) -> list[tuple[str, list[tuple[str, str]]]]:
        """Return the numbers and titles of the cases in some evidence, under headings that say how sure they are."""
        numbers, titles = evidence["recurrences"], evidence.get("titles", {})
        if "confirmed" in evidence:
            groups = {
                gettext("Confirmed recurrence"): evidence["confirmed"],
                gettext("Same root cause, not confirmed as a recurrence"): [
                    number for number in numbers if number not in evidence["confirmed"]
                ],
            }
        else:  # Release 0.1.0 gathered both kinds as one list, and verdicts were signed on that.
            groups = {gettext("Same root cause, or marked as a recurrence"): numbers}
        return [
            (heading, [(number, titles.get(number, "")) for number in group])
            for heading, group in groups.items()
            if group
        ]

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        checks = super().visible_to(user)
        return checks if sees_every_case(user) else checks.filter(action__in=Action.visible_to(user))

    @property
    def is_locked(self) -> bool:
        return self.status in VERDICTS

    def rests_on(self) -> list[Any]:
        return list(Action.objects.filter(effectiveness=self).only("pk"))

    @property
    def is_watching(self) -> bool:
        """Whether the action is done and the verdict is still to come."""
        return self.status in (self.Status.RUNNING, self.Status.DUE)
