"""For each step: someone who can take it now, a record, and what they might type."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from django import forms
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.urls import reverse
from django.utils import timezone

from frame.api.viewset import viewset_of
from frame.records.models import User
from frame.workflow.steps import Step, revision, steps_of
from harness.every_page import oldest_records
from harness.fixtures.changes import pdf_of
from harness.fixtures.people import PASSWORD

TAKERS = ("qa", "qa2", "analyst", "admin", "reporter")
MOST_RECORDS, DAYS_AHEAD = 3, (0, 45)
ALIKE_EVERYWHERE = ("comment", "attach", "site-fields")
"""Nearly every record type has these, so they are taken only on a nonconformance."""


@dataclass(frozen=True)
class Post:
    step: Step
    user: User
    record: Any
    values: dict[str, Any]
    files: dict[str, bytes]
    revisions: dict[Any, int]

    @classmethod
    def filled_in(cls, step: Step, user: User, record: Any, days_ahead: int) -> "Post":
        """Leave what the form shows. The first try adds only what is required, and the second the rest too."""
        form, values, files = step.make_form(record=record, user=user), {}, {}
        for field in form:
            if isinstance(field.field, forms.FileField):
                files |= {field.name: pdf_of().read()} if field.field.required else {}
            elif (value := _typed(field, days_ahead)) not in (None, "", []):
                values[field.name] = value
        return cls(step, user, record, values, files, {})

    def uploads(self) -> dict[str, SimpleUploadedFile]:
        return {name: SimpleUploadedFile("file.pdf", content) for name, content in self.files.items()}

    def on_its_page(self) -> tuple[str, dict[str, Any]]:
        data = self.values | self.uploads() | {"password": PASSWORD}
        if self.record:
            return self.record.url(self.step.name), data | {"revision": self._revision()}
        return reverse(f"admin:{admin.site.get_model_admin(self.step.model).url_name(self.step.name)}"), data

    def _revision(self) -> int:
        if (site := connections["default"]) not in self.revisions:
            self.revisions[site] = revision(self.record)
        return self.revisions[site]

    def in_the_api(self, prefix: str) -> str:
        record = f"{getattr(self.record, viewset_of(self.step.model).lookup_field)}/" if self.record else ""
        return f"/api/v1/{prefix}/{record}{'' if self.step.creates else f'{self.step.name}/'}"


def _typed(bound: Any, days_ahead: int) -> Any:
    field, shown = bound.field, bound.value()
    is_date = isinstance(field, forms.DateField)
    if isinstance(field, forms.BooleanField):
        return bool(shown or field.required or days_ahead)
    if is_date and field.required and (days_ahead or not shown):
        return str(timezone.localdate() + timedelta(days_ahead))
    if shown not in (None, "", []):
        return [str(each) for each in shown] if isinstance(shown, list | tuple) else str(shown)
    if type(field) is forms.CharField and not bound.is_hidden and (field.required or days_ahead):
        return "Seen" if (field.max_length or 200) < 200 else "It was looked into, and is written down here."
    if not field.required:
        return None
    if isinstance(field, forms.ChoiceField):
        choices = [str(value) for value, _label in islice(field.choices, 3) if value != ""]
        choice = choices[-1:] if days_ahead else choices[:1]
        return choice if getattr(field.widget, "allow_multiple_selected", False) else "".join(choice)
    if isinstance(field, forms.DateTimeField):
        return timezone.now().isoformat()
    return "1" if isinstance(field, forms.IntegerField) else None


def tries_of_each_step() -> Iterator[tuple[Step, Iterator[Post]]]:
    users = list(User.objects.in_bulk(TAKERS, field_name="username").values())
    for model in admin.site._registry:
        readers = [user for user in users if user.has_role(*model.readers)]
        records = oldest_records(model, readers[0]) if readers and steps_of(model) else []
        for step in steps_of(model):
            if step.name not in ALIKE_EVERYWHERE or model.__name__ == "Nonconformance":
                yield step, _tries(step, [user for user in readers if step.admits(user)], records)


def _tries(step: Step, users: list[User], records: list[Any]) -> Iterator[Post]:
    possible = (
        (user, record)
        for record in (records if step.on_record else [None])
        for user in users
        if not (record and step.refusal(user, record))
    )
    for user, record in islice(possible, MOST_RECORDS):
        for days_ahead in DAYS_AHEAD:
            yield Post.filled_in(step, user, record, days_ahead)
