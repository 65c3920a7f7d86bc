from typing import Any, Self

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.models.site import ListEntry, pick
from apps.products.models import Batch, Product
from frame.assignments.models import Assignable
from frame.records.display import as_written
from frame.records.fields import long_text, person
from frame.records.models import AuditEntry, User, content_of
from frame.records.roles import EVERYONE, PEOPLE, QUALITY_READERS, WRITERS, Role
from frame.records.subqueries import has_any
from frame.registry import Choice
from frame.site.models import area
from frame.workflow.second_signature import Proposable

CASE_READERS = (Role.REPORTER, *QUALITY_READERS)
STAGES = ["reported", "assessed", "investigating", "actions"]
"""The statuses of an open nonconformance, in the order of its flow."""
IMPORTED_WITHOUT_OWNER = Q(owner=None) & ~Q(source_system="")
FINDINGS = ["evidence", "other_batches", "human_error_note"]
SERIOUS = ["major", "critical"]


def severity(risk: str) -> int:
    """Order risks from the lowest. One that is not settled counts as lower than any."""
    return {"minor": 1, "major": 2, "critical": 3}.get(risk, 0)


def sees_every_case(user: User) -> bool:
    """An administrator sees only what they reported or must work on."""
    return user.has_role(*CASE_READERS) or user.is_system


class CaseOrigin(Choice):
    """What can open a nonconformance. An app that opens them makes one of its own."""


class Nonconformance(Assignable, Proposable):
    class Status(models.TextChoices):
        REPORTED = "reported", _("Reported")
        ASSESSED = "assessed", _("Assessed")
        INVESTIGATING = "investigating", _("Investigating")
        ACTIONS = "actions", _("Actions under way")
        CLOSED = "closed", _("Closed")
        CANCELLED = "cancelled", _("Cancelled")

    class Origin(models.TextChoices):
        REPORTED = "reported", _("Reported by a person or system")
        OUT_OF_SPECIFICATION = "oos", _("Out-of-specification result")
        FOLLOW_UP = "follow_up", _("Follow-up of an ineffective action")

    class Risk(models.TextChoices):
        CRITICAL = "critical", _("Critical")
        MAJOR = "major", _("Major")
        MINOR = "minor", _("Minor")
        UNDETERMINED = "undetermined", _("Undetermined")

    class Proposal(models.TextChoices):
        MAJOR = "major", _("Lower the risk to major")
        MINOR = "minor", _("Lower the risk to minor")
        CANCEL = "cancel", _("Cancel the nonconformance")

    class Closure(models.TextChoices):
        FULL = "full", _("After an investigation")
        MINOR = "minor", _("As minor, after assessment")
        INVALIDATED = "invalidated", _("The result was invalidated")
        ELSEWHERE = "elsewhere", _("In another system")

    number = models.CharField(_("number"), max_length=210, unique=True, editable=False)
    status = models.CharField(_("status"), max_length=15, choices=Status.choices, default=Status.REPORTED)
    origin = models.CharField(_("origin"), max_length=40, choices=CaseOrigin.choices, default=Origin.REPORTED)
    due_on = models.DateField(_("investigation due"), null=True, blank=True)

    title = models.CharField(_("title"), max_length=200, help_text=_("In a few words."))
    description = long_text(
        _("what happened"), _("What you saw, where, and how much is affected."), blank=False
    )
    reported_by = person(_("reported by"))
    reported_at = models.DateTimeField(_("reported"), default=timezone.now, db_index=True)
    occurred_at = models.DateTimeField(_("occurred"), null=True, blank=True)
    noticed_at = models.DateTimeField(_("noticed"), null=True, blank=True)
    product = models.ForeignKey(
        Product,
        models.PROTECT,
        verbose_name=_("product"),
        null=True,
        blank=True,
        related_name="nonconformances",
    )
    area = area()
    equipment = models.CharField(_("equipment"), max_length=200, blank=True)
    immediate_action = long_text(_("immediate action"), _("What was done at once to contain it."))
    type = pick(ListEntry.List.TYPE)
    suspected_object = pick(ListEntry.List.SUSPECTED_OBJECT)
    reported_cause = pick(ListEntry.List.REPORTED_CAUSE)
    department = pick(ListEntry.List.DEPARTMENT)
    follows = models.ForeignKey(
        "capa.Action",
        models.PROTECT,
        verbose_name=_("follows up"),
        null=True,
        blank=True,
        related_name="follow_ups",
    )

    category = pick(ListEntry.List.CATEGORY, db_index=True)
    risk = models.CharField(_("risk"), max_length=15, choices=Risk.choices, blank=True)
    assessment = long_text(_("assessment"), _("Why this risk: the effect on patients, product and data."))
    scoring = models.JSONField(_("risk matrix"), default=dict, blank=True)
    lowered_by = person(_("lower risk signed by"))

    proposal = models.CharField(_("proposal"), max_length=10, choices=Proposal.choices, blank=True)
    proposal_details = ("duplicate_of",)
    duplicate_of = models.ForeignKey(
        "self", models.PROTECT, verbose_name=_("duplicate of"), null=True, blank=True, related_name="+"
    )

    root_causes = models.ManyToManyField(
        ListEntry,
        verbose_name=_("root causes"),
        blank=True,
        limit_choices_to={"pick_list": ListEntry.List.ROOT_CAUSE.value},
        related_name="+",
    )
    evidence = long_text(_("evidence"), _("What was examined, and what shows that these are the causes."))
    other_batches = long_text(
        _("effect on other batches"), _("Which others were looked at, and what was found.")
    )
    human_error_note = long_text(
        _("why not process or system"),
        _("Needed for human error: why process and system causes were ruled out."),
    )
    whys = ArrayField(
        models.CharField(max_length=500),
        size=10,
        verbose_name=_("chain of whys"),
        default=list,
        blank=True,
        help_text=_("Why did it happen? Then why was that so? One answer to a line, down to the root cause."),
    )
    investigated_by = person(_("investigated by"))
    actions = models.ManyToManyField(
        "capa.Action", verbose_name=_("actions"), blank=True, related_name="nonconformances"
    )
    no_action_reason = long_text(_("why no action is needed"))

    closure = models.CharField(_("how it was closed"), max_length=12, choices=Closure.choices, blank=True)
    justification = long_text(_("justification"))
    no_check_reason = long_text(_("why no effectiveness check"))
    ended_on = models.DateField(_("closed or cancelled"), null=True, blank=True)

    source_system = models.CharField(_("history from"), max_length=100, blank=True)
    external_id = models.CharField(_("imported identifier"), max_length=100, blank=True)
    imported_details = models.JSONField(_("other imported details"), default=dict, blank=True)
    terms = SearchVectorField(default="", blank=True, editable=False)

    code_field = "number"
    readers = EVERYONE
    contributors = WRITERS
    unaudited = ("terms",)
    tones = {
        **dict.fromkeys(STAGES, "warn"),
        **{"closed": "good", "cancelled": "plain"},
        **{"critical": "bad", "major": "warn", "minor": "plain", "undetermined": "plain"},
    }

    class Meta:
        verbose_name = _("nonconformance")
        verbose_name_plural = _("nonconformances")
        indexes = [
            GinIndex(fields=["terms"], name="nonconformance_terms"),
            models.Index(fields=["due_on"], condition=Q(status__in=STAGES), name="nonconformance_open"),
            models.Index(
                fields=["-status", "owner", "due_on"],
                include=["id", "source_system"],
                condition=Q(status__in=STAGES),
                name="nonconformance_owned",
            ),
            models.Index(fields=["status"], condition=IMPORTED_WITHOUT_OWNER, name="nonconformance_unowned"),
            models.Index(fields=["id"], condition=~Q(proposal=""), name="nonconformance_proposal"),
            models.Index(Upper("equipment"), name="nonconformance_equipment"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["external_id", "source_system"],
                condition=~Q(external_id=""),
                name="case_imported_once",
            ),
            models.CheckConstraint(
                condition=Q(status="closed") ^ Q(closure=""), name="only_a_closed_case_has_a_closure"
            ),
            models.CheckConstraint(
                condition=~Q(origin="oos") | ~(Q(status="cancelled") | Q(closure="minor")),
                name="oos_is_neither_cancelled_nor_minor",
            ),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="identity", fields=["number", "origin", "source_system"]),
            pgtrigger.Protect(
                name="locked",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(
                    "OLD.status IN ('closed', 'cancelled') AND NEW.status = OLD.status"
                ),
            ),
            pgtrigger.Trigger(
                name="nothing_skipped",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(new__status="closed"),
                func="""
                    IF NOT (
                        (NEW.closure = 'full' AND OLD.status = 'actions')
                        OR (NEW.closure = 'minor' AND OLD.status = 'assessed' AND NEW.risk = 'minor')
                        OR (NEW.closure = 'invalidated' AND NEW.origin = 'oos')
                        OR (NEW.closure = 'elsewhere' AND NEW.source_system <> '')
                    ) OR EXISTS (
                        SELECT FROM products_hold WHERE record_table = TG_TABLE_NAME AND record_id = NEW.id
                            AND lot_id IS NULL AND lifted_at IS NULL
                    ) OR EXISTS (
                        SELECT FROM capa_nonconformance_actions JOIN capa_action ON capa_action.id = action_id
                        WHERE nonconformance_id = NEW.id AND capa_action.status = 'open'
                    ) THEN
                        RAISE EXCEPTION 'A nonconformance cannot be closed with a step left out';
                    END IF;
                    RETURN NEW;
                """,
            ),
        ]

    def __str__(self) -> str:
        return as_written(self.number)

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        cases = super().visible_to(user)
        if sees_every_case(user):
            return cases
        return cases.filter(Q(reported_by=user) | Q(owner=user) | Q(pk__in=cases.filter(actions__owner=user)))

    @classmethod
    def still_open(cls) -> models.QuerySet["Nonconformance"]:
        return cls.objects.filter(status__in=STAGES)

    @classmethod
    def lacking_a_plan(cls) -> Q:
        """Match the concluded cases that have no action, and no reason for having none."""
        remedies = cls.actions.field.related_model.remedies().filter(nonconformances=models.OuterRef("pk"))  # type: ignore[attr-defined]
        return Q(status=cls.Status.ACTIONS, no_action_reason="") & ~has_any(remedies)

    @classmethod
    def awaiting_work(cls) -> Q:
        """The due date covers the investigation and the plan. Each action then has its own."""
        return Q(status__in=STAGES) & (~Q(status=cls.Status.ACTIONS) | cls.lacking_a_plan())

    @classmethod
    def lacking_an_owner(cls) -> Q:
        return IMPORTED_WITHOUT_OWNER  # Any other gets its owner when it is assessed.

    @property
    def summary(self) -> str:
        return self.title

    @property
    def reporters(self) -> models.QuerySet[User]:
        """Who reported it, unless that is a program or someone who has left."""
        return User.holding(*PEOPLE).filter(pk=self.reported_by_id or 0)

    @property
    def is_open(self) -> bool:
        return self.status in STAGES

    @property
    def is_history(self) -> bool:
        return bool(self.source_system)

    @property
    def is_locked(self) -> bool:
        return self.status == self.Status.CLOSED

    @property
    def batches(self) -> list[Batch]:
        return list(dict.fromkeys(link.batch for link in self.affected.all()))

    @property
    def undecided(self) -> models.QuerySet[Any]:
        return self.affected.model.waiting().filter(nonconformance=self).select_related("batch__product")

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field != "scoring" or not value:
            return value
        words = _(
            "Severity %(severity)s\nProbability %(probability)s\nDetectability %(detectability)s\n"
            "Score %(score)s, which proposes: %(proposed)s"
        )
        return words % (value | {"proposed": cls.Risk(value["proposed"]).label})

    def also_told_of_proposals(self) -> set[User]:
        """Whoever has rated it major or critical."""
        ratings = AuditEntry.objects.filter(
            table_name=self._meta.db_table, row_id=self.pk, new__risk__in=SERIOUS
        )
        return set(User.objects.filter(username__in=ratings.values("actor")))

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {
            "root_causes": list(self.root_causes.order_by("pk").values_list("label", flat=True)),
            "hypotheses": content_of(self.hypotheses.all()),
            "batches": content_of(self.affected.all()),
            "actions": content_of(self.actions.all()),
        }

    def lock(self) -> None:
        self.lock_for({})

    def lock_for(self, arguments: dict[str, Any]) -> None:
        further = [batch.pk for batch in arguments.get("batches", ())]
        original = arguments.get("duplicate_of") or self.duplicate_of_id
        links = self.affected.model.objects.filter(nonconformance__in=[self, original])
        Batch.lock_all([*links.values_list("batch_id", flat=True), *further])
        super().lock()


for _origin in Nonconformance.Origin:
    CaseOrigin(_origin.value, _origin.label)
