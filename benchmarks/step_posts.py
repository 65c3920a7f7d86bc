"""A step's form as someone might fill it in, which can be posted to either site."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from itertools import islice
from random import Random
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from apps.complaints.models import Shipment
from apps.products.models import Batch
from frame.api.viewset import viewset_of
from frame.records.models import User
from frame.records.tables import select
from frame.site.current import held_site
from frame.workflow.steps import Step
from harness.fixtures.changes import pdf_of
from harness.fixtures.people import PASSWORD, proof

DAYS_AHEAD = (0, 0, 1, 45, 400, 800, -5)
MOST_CHOICES, IDS_FOR_A_POST = 8, 100_000
FIRST_IDS: dict[str, int] = {}
"""For each sequence, a number that neither site has used."""


@contextmanager
def undone() -> Iterator[None]:
    """Roll it back, so that it can be repeated. What it would have handed to a worker is not run."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def note_ids_in_use() -> None:
    for name, last in select("SELECT sequencename, last_value FROM pg_sequences"):
        FIRST_IDS[name] = max(FIRST_IDS.get(name, 1), last or 1)


def rewind_ids(posts_before: int = 0) -> None:
    """Give a post's new records the same ids and numbers each time, on both sites, for later posts to name."""
    select(
        "SELECT setval(to_regclass(quote_ident(name)), id + %s) "
        "FROM unnest(%s::text[], %s::bigint[]) AS ids (name, id)",
        posts_before * IDS_FOR_A_POST,
        list(FIRST_IDS),
        list(FIRST_IDS.values()),
    )


@dataclass(frozen=True)
class Post:
    step: Step
    user: User
    record: Any
    values: dict[str, Any]
    files: dict[str, bytes]
    after: tuple["Post", ...]
    """The posts that bring the record to where this step can be taken."""

    @classmethod
    def filled_in(
        cls, step: Step, user: User, record: Any, after: tuple["Post", ...], chance: Random
    ) -> "Post":
        form, values, files = step.make_form(record=record, user=user), {}, {}
        zeal = chance.choice((0, 0.5, 1))
        for field in form:
            is_wanted = field.field.required or chance.random() < zeal
            if isinstance(field.field, forms.FileField):
                files |= {field.name: pdf_of().read()} if field.field.required else {}
            elif (value := _typed(field, is_wanted, chance)) not in (None, "", []):
                values[field.name] = value
        return cls(step, user, record, values, files, after)

    def uploads(self) -> dict[str, SimpleUploadedFile]:
        return {name: SimpleUploadedFile("file.pdf", content) for name, content in self.files.items()}

    def take(self) -> bool:
        """Take the step without its page, which is quicker. Return whether it was accepted."""
        rewind_ids(len(self.after))
        with suppress(ValidationError, PermissionDenied), transaction.atomic(), held_site():
            record = self.record and self.step.model.objects.get(pk=self.record.pk)
            form = self.step.make_form(self.values, self.uploads(), record=record, user=self.user)
            if form.is_valid():
                signed = {"proof": proof(self.user)} if self.step.signs else {}
                self.step.take(self.user, record, form.cleaned_data | signed)
                return True
        return False

    @contextmanager
    def made_ready(self) -> Iterator[dict[str, Any]]:
        """Take the earlier steps, yield what the page would post, and undo it all."""
        with undone():
            for earlier in self.after:
                assert earlier.take(), f"On the way to it, {earlier.step.key} was refused."
            connection.check_constraints()
            rewind_ids(len(self.after))
            seen = {"revision": self.step.revision(self.record)} if self.record else {}
            yield {"password": PASSWORD} | self.values | self.uploads() | seen

    def on_its_page(self) -> str:
        if self.record:
            return self.record.url(self.step.name)
        return reverse(f"admin:{admin.site.get_model_admin(self.step.model).url_name(self.step.name)}")

    def in_the_api(self, prefix: str) -> str:
        record = f"{getattr(self.record, viewset_of(self.step.model).lookup_field)}/" if self.record else ""
        return f"/api/v1/{prefix}/{record}{'' if self.step.creates else f'{self.step.name}/'}"


@cache
def _known_answers() -> dict[str, list[str]]:
    """For the fields, by name, in which just any words will not do."""
    shipment = Shipment.objects.filter(batch__source_system="").earliest("pk")
    unreleased = Batch.objects.filter(status="in_progress", source_system="").earliest("pk")
    batches = [shipment.batch.full_number, unreleased.full_number]
    return dict.fromkeys(("batch", "batches", "origins"), batches) | {
        "checks": ["25, 25"],
        "correlations": [""],
        "difficulties": ["2, 3"],
        "passed": ["20, 12"],
        "bad_quality": ["1"],
        "good_quality": ["4"],
        "record_type": ["products.batch"],
        "consignee": [shipment.consignee.code],
        "lots": [""],
        "months": ["0, 3, 6", "4"],
        "password": ["a long first password"],
        "unit": [shipment.unit],
        "variables": ['[{"name": "torque"}]'],
    }


def _typed(bound: Any, is_wanted: bool, chance: Random) -> Any:
    """Mostly leave what the form shows. An empty field is filled in if it is wanted."""
    field, shown = bound.field, bound.value()
    if isinstance(field, forms.BooleanField):
        return is_wanted
    is_shown = shown not in (None, "", [])
    if (
        (bound.is_hidden and not field.required)
        or not is_wanted
        or (is_shown and (bound.is_hidden or chance.random() < 0.6))
    ):
        if not is_shown:
            return None
        return [str(each) for each in shown] if isinstance(shown, list | tuple) else str(shown)
    if isinstance(field, forms.ChoiceField):
        choices = [str(value) for value, _label in islice(field.choices, MOST_CHOICES) if value != ""]
        choice = chance.sample(choices, min(len(choices), 1))
        return choice if getattr(field.widget, "allow_multiple_selected", False) else "".join(choice)
    if answers := _known_answers().get(bound.name):
        return chance.choice(answers)
    if isinstance(field, forms.DateField):
        return str(timezone.localdate() + timedelta(chance.choice(DAYS_AHEAD)))
    if isinstance(field, forms.DateTimeField):
        return timezone.now().isoformat()
    if isinstance(field, forms.IntegerField):
        return "1"
    if (field.__dict__.get("max_length") or 200) < 200:
        return str(chance.randrange(90, 110))
    return f"It was looked into on day {chance.randrange(999)}, and is written down here."
