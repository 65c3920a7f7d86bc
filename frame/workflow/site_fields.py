"""Which of a site's own fields each step asks for."""

from typing import TYPE_CHECKING, Any

from django import forms

from frame.records.models import Listed, User
from frame.site.fields import fields_of, form_field, store, texts_for
from frame.site.models import SiteField

if TYPE_CHECKING:
    from frame.workflow.steps import Step

EDIT = "site-fields"
"""The name of the step that changes any of them."""


def ask_for_site_fields(form: forms.Form, step: "Step", record: Listed | None, user: User) -> None:
    """Add them all to the form that makes the record, and to any other the ones that it requires and lacks."""
    if not (step.on_record or step.creates) or getattr(record, "is_locked", False):
        return
    fields = [field for field in fields_of(step.model) if field.is_active]
    present = texts_for(record) if record and fields else {}
    for field in fields:
        text, is_due = present.get(field.key, ""), step.comes_from(field.required_from)
        if step.creates or step.name == EDIT or (is_due and not text):
            asked = form.fields[field.form_name] = form_field(field, user, text)
            # A required value can be corrected, and never emptied.
            asked.required = is_due or bool(text and field.required_from)
            form.initial = {field.form_name: text or None, **form.initial}


def taken_from(values: dict[str, Any], model: Any) -> dict[SiteField, Any]:
    return {field: values.pop(field.form_name) for field in fields_of(model) if field.form_name in values}


def keep_first_values(record: Listed, values: dict[SiteField, Any]) -> None:
    """A repeated call answers with the record that the first one made, whose values stand."""
    if values and not texts_for(record):
        store(record, values)
