"""What every table of the product declares about itself."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import urlencode

from django.apps import apps
from django.db import models
from django.db.models.base import ModelState
from django.db.models.signals import post_init, pre_init
from django.urls import reverse
from django.utils.encoding import force_str

from frame.records.roles import QUALITY_READERS, Roles

if TYPE_CHECKING:
    from frame.records.models.people import User


@cache
def address(name: str, *arguments: int) -> str:
    """Look up a route once. A page has hundreds of links, and Django searches anew for each."""
    return reverse(name, args=arguments)


class Listed(models.Model):
    """A row that can have a page and an API address."""

    id: int
    code_field: ClassVar[str] = "id"
    """The unique field by which forms, filters and the API name a row."""
    readers: ClassVar[Roles] = QUALITY_READERS
    named_with: ClassVar[tuple[str, ...]] = ()
    """The relations that `__str__` follows, so that lists can fetch them in one query."""
    tones: ClassVar[dict[str, str]] = {}
    """Choice values that are shown as a badge: `good`, `bad`, `warn` or `plain`."""

    has_fixed_access: ClassVar[bool] = False
    """True keeps a site from changing who may take its steps."""
    pages_under: ClassVar[str] = ""
    """The label of the app that it has moved from, so that the addresses of its pages stay."""

    class Meta:
        abstract = True

    def get_absolute_url(self) -> str:
        return self.url("change")

    def _get_FIELD_display(self, field: Any) -> Any:
        """Behind each `get_…_display`. Django's own translates all of the field's labels to find one."""
        value = getattr(self, field.attname)
        label = next((label for choice, label in field.flatchoices if choice == value), value)
        return force_str(label, strings_only=True)

    @classmethod
    def from_db(cls, db: str | None, field_names: Collection[str], values: Collection[Any]) -> Self:  # type: ignore[override]
        """Fill a row in one go, four times as fast, unless something has a part in how it is made."""
        if cls.__init__ is not models.Model.__init__ or pre_init.receivers or post_init.receivers:
            return super().from_db(db, field_names, values)
        record, state = object.__new__(cls), ModelState()
        state.adding, state.db = False, db
        record.__dict__ = dict(zip(field_names, values, strict=True), _state=state)
        return record

    @classmethod
    def page_prefix(cls) -> tuple[str, str]:
        return cls.pages_under or cls._meta.app_label, str(cls._meta.model_name)

    def url(self, view: str) -> str:
        """Return the address of one of this row's pages or steps."""
        return address("admin:{}_{}_{}".format(*self.page_prefix(), view), 0).replace("/0/", f"/{self.pk}/")

    @classmethod
    def list_url(cls, view: str = "changelist", /, **query: Any) -> str:
        """Return the address of the list with these filters, or of one of its steps with these fields filled in."""
        path = address("admin:{}_{}_{}".format(*cls.page_prefix(), view))
        return f"{path}?{urlencode(query, doseq=True)}" if query else path

    @classmethod
    def visible_to(cls, user: "User") -> models.QuerySet[Self]:
        """Return the rows that one of the `readers` may see."""
        return cls._default_manager.all()

    def rests_on(self) -> list["Listed"]:
        """Return the other records whose changes make this one's page stale. Only `pk` may be loaded."""
        return []

    def gathered(self) -> str:
        """Return a hex digest of what the page gathers from records too many to name. Only `pk` may be loaded."""
        return "0"

    def lock(self) -> None:
        """Hold this row until the transaction ends, and read it again."""
        self.refresh_from_db(from_queryset=type(self)._default_manager.select_for_update(no_key=True))

    def lock_for(self, arguments: dict[str, Any]) -> None:
        """Lock for a service. Override it where the service's keyword arguments name batches, which come first."""
        self.lock()


class Record(Listed):
    """A row whose every change Postgres writes to the audit trail, and which it refuses to delete."""

    part_of: ClassVar[str] = ""
    """The foreign key to the record on whose timeline this one's changes also appear."""
    unaudited: ClassVar[tuple[str, ...]] = ()
    """Columns that are secret, derived or bookkeeping."""
    append_only: ClassVar[bool] = False
    deletable: ClassVar[bool] = False
    """Only for the lines of a draft and for links. The trail keeps what was removed."""
    unsigned: ClassVar[tuple[str, ...]] = ()
    """Fields that may still change once the record is signed and locked."""
    contributors: ClassVar[Roles] = ()
    """Who may add comments and attachments."""

    class Meta:
        abstract = True

    @property
    def is_locked(self) -> bool:
        """Whether `signed_content` must still equal what the latest signature holds."""
        return False

    def add_author(self, user: "User") -> None:
        """Note that `user` has changed what a second person must approve. Override it where that matters."""

    @classmethod
    def in_words(cls, field: str, value: Any) -> Any:
        """Return what the timeline shows for a field's value. Extend it for one that holds a structure."""
        return value

    def signed_content(self) -> dict[str, Any]:
        """Return what a signature vouches for. Extend it with `content_of` the record's parts."""
        return content_of(type(self)._default_manager.filter(pk=self.pk))[0]


def content_of(records: models.QuerySet[Any]) -> list[dict[str, Any]]:
    """Return the signable values of `records` as the database holds them."""
    model = records.model
    left_out = {*model.unaudited, *model.unsigned}
    columns = [field.attname for field in model._meta.concrete_fields if field.name not in left_out]
    return list(records.order_by("pk").values(*columns))


@cache
def models_by_table() -> dict[str, type[models.Model]]:
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


class Attached(models.Model):
    """A row that belongs to a record of any kind."""

    record_table = models.CharField(max_length=63, editable=False)
    record_id = models.BigIntegerField(editable=False)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["record_table", "record_id"])]

    @property
    def record_model(self) -> Any:
        return models_by_table()[self.record_table]

    @property
    def record(self) -> Any:
        return self.record_model._default_manager.get(pk=self.record_id)

    @record.setter
    def record(self, record: Listed) -> None:
        self.record_table, self.record_id = record._meta.db_table, record.pk

    @property
    def record_url(self) -> str:
        return str(self.record_model(pk=self.record_id).get_absolute_url())

    @classmethod
    def of(cls, record: Listed) -> models.QuerySet[Self]:
        rows = cls._default_manager.filter(record_table=record._meta.db_table, record_id=record.pk)
        return rows.order_by("pk")
