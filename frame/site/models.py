import uuid
from typing import Any, Self

import pgtrigger
from django.apps import apps
from django.contrib.postgres.fields import ArrayField
from django.core.validators import RegexValidator
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.records.models import Attached, Record, StoredFile, User
from frame.records.roles import EVERYONE, OVERSEERS, PEOPLE, Role


class Setting(Record):
    """Part of the site's set-up. Every process notices a step taken on one."""

    readers = OVERSEERS
    has_fixed_access = True

    class Meta:
        abstract = True


class SiteSettings(Setting):
    """There is one row."""

    name = models.CharField(
        _("name and address"), max_length=200, blank=True, help_text=_("Heads every page and document.")
    )
    logo = models.ForeignKey(
        StoredFile, models.PROTECT, verbose_name=_("logo"), null=True, blank=True, related_name="+"
    )
    words = models.JSONField(_("own words"), default=dict, blank=True)
    """The singular and the plural, by the key of each `Term`."""
    prefixes = models.JSONField(_("number prefixes"), default=dict, blank=True)
    switched_off = ArrayField(
        models.CharField(max_length=100), verbose_name=_("switched off"), default=list, blank=True
    )
    edition = models.UUIDField(default=uuid.uuid4, editable=False)
    """Changes with any setting, so that one query tells a process whether its copy still holds."""

    unaudited = ("edition",)

    class Meta:
        verbose_name = verbose_name_plural = _("site settings")

    def __str__(self) -> str:
        return str(_("Site settings"))


class Team(Setting):
    name = models.CharField(_("name"), max_length=100, unique=True, help_text=_("Such as Qualified Persons."))
    members = models.ManyToManyField(
        User,
        verbose_name=_("members"),
        blank=True,
        related_name="teams",
        limit_choices_to={
            "is_active": True,
            "roles__overlap": [Role.REPORTER.value, Role.ANALYST.value, Role.QA.value],
        },
    )

    class Meta:
        verbose_name = _("team")
        verbose_name_plural = _("teams")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {"members": sorted(self.members.values_list("username", flat=True))}


class StepRule(Setting):
    """Takes the place of the roles that a step declares. With neither roles nor teams, those apply again."""

    step = models.CharField(_("step"), max_length=200, unique=True)
    roles = ArrayField(
        models.CharField(max_length=20, choices=Role.choices),
        verbose_name=_("roles"),
        default=list,
        blank=True,
    )
    teams = models.ManyToManyField(Team, verbose_name=_("teams"), blank=True, related_name="rules")

    class Meta:
        verbose_name = _("rule for a step")
        verbose_name_plural = _("rules for steps")

    def __str__(self) -> str:
        return self.step

    def signed_content(self) -> dict[str, Any]:
        return super().signed_content() | {"teams": list(self.teams.values_list("name", flat=True))}


class SavedView(Record):
    name = models.CharField(_("name"), max_length=60)
    record_type = models.CharField(_("list"), max_length=100)
    query = models.TextField(_("columns and filters"), blank=True)
    owner = models.ForeignKey(User, models.PROTECT, verbose_name=_("saved by"), related_name="+")
    is_shared = models.BooleanField(
        _("shared"), default=False, help_text=_("With all who can read this list.")
    )

    readers = PEOPLE
    has_fixed_access = True
    deletable = True

    class Meta:
        verbose_name = _("saved view")
        verbose_name_plural = _("saved views")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        lists = [
            model._meta.label_lower
            for model in apps.get_models()
            if user.has_role(*getattr(model, "readers", ()))
        ]
        return cls.objects.filter(models.Q(owner=user) | models.Q(is_shared=True), record_type__in=lists)

    @property
    def address(self) -> str:
        return f"{apps.get_model(self.record_type).list_url()}?{self.query}"


class Area(Setting):
    code = models.CharField(
        _("code"),
        max_length=30,
        unique=True,
        validators=[RegexValidator(r"^[\w.\-]+\Z", _("Use letters, digits, . and -."))],
    )
    name = models.CharField(_("name"), max_length=100)
    within = models.ForeignKey(
        "self",
        models.PROTECT,
        verbose_name=_("a room in"),
        help_text=_("Leave it empty for an area."),
        null=True,
        blank=True,
        related_name="rooms",
        limit_choices_to={"within": None},
    )
    people = models.ManyToManyField(
        User,
        verbose_name=_("who works here"),
        blank=True,
        related_name="areas",
        limit_choices_to={"is_active": True, "is_system": False},
    )
    is_active = models.BooleanField(_("in use"), default=True)

    code_field = "code"
    readers = EVERYONE

    class Meta:
        verbose_name = _("area or room")
        verbose_name_plural = _("areas and rooms")
        ordering = ["code"]

    def __str__(self) -> str:
        return f"{self.code} {self.name}"


def area(**options: Any) -> Any:
    """Return the field by which a record names where it is."""
    defaults: Any = {"verbose_name": _("area or room"), "null": True, "blank": True, "related_name": "+"}
    return models.ForeignKey(Area, models.PROTECT, limit_choices_to={"is_active": True}, **defaults | options)


class SiteField(Setting):
    class Kind(models.TextChoices):
        TEXT = "text", _("Text")
        NUMBER = "number", _("Number")
        DATE = "date", _("Date")
        CHOICE = "choice", _("Choice")
        PERSON = "person", _("Person")
        RECORD = "record", _("Another record")

    record_type = models.CharField(_("on"), max_length=100)
    """A model's label, such as `capa.nonconformance`. So is `target_type`."""
    label = models.CharField(_("label"), max_length=100)
    key = models.CharField(_("name in the API"), max_length=50)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices)
    choices = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("answers"),
        help_text=_("For a choice."),
        default=list,
        blank=True,
    )
    target_type = models.CharField(_("leads to"), max_length=100, blank=True)
    help = models.CharField(_("hint"), max_length=200, blank=True)
    required_from = models.CharField(_("required from"), max_length=100, blank=True)
    """The name of a step."""
    feeds_advisor = models.BooleanField(_("the advisor may use it"), default=False)
    is_active = models.BooleanField(_("in use"), default=True)

    class Meta:
        verbose_name = _("own field")
        verbose_name_plural = _("own fields")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["record_type", "key"],
                name="site_field_once",
                violation_error_message=_("These records already have a field of this name."),
            )
        ]
        triggers = [pgtrigger.ReadOnly(name="identity", fields=["record_type", "key", "kind", "target_type"])]

    def __str__(self) -> str:
        return self.label

    @property
    def form_name(self) -> str:
        return f"site_{self.key}"

    @property
    def target(self) -> Any:
        """The model of the rows that its values name, if they do."""
        if self.kind == self.Kind.PERSON:
            return User
        return apps.get_model(self.target_type) if self.target_type else None

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        if field in ("record_type", "target_type") and value:
            return capfirst(apps.get_model(value)._meta.verbose_name_plural)
        return value


class FieldValue(Attached, Record):
    """One row for each value, so that the trail tells of each apart."""

    field = models.ForeignKey(SiteField, models.PROTECT, verbose_name=_("field"), related_name="values")
    text = models.TextField(_("value"), blank=True)
    """As the API gives it: a number as written, a date in ISO form, or a row's code."""
    number = models.FloatField(null=True, blank=True)
    """Only for filters."""
    target_id = models.BigIntegerField(null=True, blank=True)

    named_with = ("field",)
    unaudited = ("number",)

    class Meta(Attached.Meta):
        verbose_name = _("own field")
        constraints = [models.UniqueConstraint(fields=["field", "record_id"], name="one_value_for_a_field")]

    def __str__(self) -> str:
        return self.field.label
