"""The page on which a step is taken, and signed where it must be."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin as django_admin
from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from frame.documents.models import Preparation
from frame.documents.orders import Order
from frame.documents.preparing import result_or_preparation
from frame.pages.page import Request, render_page
from frame.pages.panels import Panel
from frame.records.display import plain
from frame.records.models import Listed, User
from frame.records.signing import prove_identity
from frame.workflow.conditions import Findings, only_reading
from frame.workflow.steps import Step

if TYPE_CHECKING:
    from frame.pages.record_admin import RecordAdmin


def step_page(admin: "RecordAdmin", step: Step, request: Request, pk: int | None = None) -> HttpResponse:
    """Show and take `step`. The query string fills in fields, so that a link can prepare the form."""
    with nullcontext() if request.method == "POST" else only_reading():
        return _page(admin, step, request, pk)


def _page(admin: "RecordAdmin", step: Step, request: Request, pk: int | None) -> HttpResponse:
    is_post = request.method == "POST"
    shown = _seen(request) if is_post else _present_revision(admin, step, pk)
    record = None if pk is None else admin.find(request.user, pk)
    form = step.make_form(
        *((request.POST, request.FILES) if is_post else ()), record=record, user=request.user
    )
    if step.signs:
        form.fields["password"] = forms.CharField(
            label=_("Your password"), strip=False, widget=forms.PasswordInput({"autocomplete": "off"})
        )
    is_stale = False
    if not is_post:
        form.initial = dict(form.initial) | form.copied(request.GET) | _prefilled(form, request)
    elif form.is_valid():
        try:
            return _take(step, request, record, dict(form.cleaned_data))
        except PermissionDenied as refusal:
            form.add_error(None, str(refusal))
        except ValidationError as refusal:
            show_refusal(form, refusal)
        if is_stale := form.has_error(NON_FIELD_ERRORS, "stale"):
            shown = _present_revision(admin, step, pk)
        if record:
            record = admin.find(request.user, record.pk)  # The service may have changed it in memory.
        if is_stale:
            _mark_differences(form, step.make_form(request.POST, record=record, user=request.user))
    return render_page(
        request,
        step.template,
        step.label,
        crumbs=[*admin.crumbs(record), record] if record else [admin.list_link()],
        step=step,
        form=form,
        record=record,
        revision=shown,
        missing=_missing(step, record, request.user) if record and (is_stale or not is_post) else [],
        back=record.get_absolute_url() if record else admin.list_link().url,
        panels=_beside(admin, step, form, record, request.user) if record else [],
    )


def _missing(step: Step, record: Listed, user: User) -> list[Any]:
    """Say so before anything is typed. What a signed or prompted step still needs, the record's page says."""
    if refusal := step.refusal(user, record, despite=step.all_needs):
        return refusal.messages if isinstance(refusal, ValidationError) else [refusal]
    needs = [] if step.signs or step.prompt else step.needs
    return Findings(record, user, needs).obstacles(needs) if needs else []


def _mark_differences(form: forms.Form, present: forms.Form) -> None:
    """A stale form still holds the values from before, and saving it again would undo the other change unseen."""
    note = _("As the record stands now, this would read “%(value)s”. Check which is right before you go on.")
    for box in present.visible_fields():
        is_filled_in = box.name in present.initial or box.initial is not None
        # A field that takes records as text compares them as text.
        differs = box.name in present.changed_data and box.field.prepare_value(box.initial) != box.data
        if is_filled_in and differs and box.name in form.fields:
            values = box.initial if isinstance(box.initial, list) else [box.initial]
            if isinstance(box.field, forms.ChoiceField) and not isinstance(box.field, forms.ModelChoiceField):
                labels = dict(box.field.widget.choices)
                values = [labels.get(value, value) for value in values]
            form.add_error(box.name, note % {"value": plain(values) or "—"})


def _present_revision(admin: "RecordAdmin", step: Step, pk: int | None) -> int | None:
    """Call it before reading the record: a change in between then makes the page stale, and never passes unseen."""
    return step.revision(admin.model(pk=pk)) if pk is not None and step.guards_staleness else None


def _beside(admin: "RecordAdmin", step: Step, form: forms.Form, record: Listed, user: User) -> list[Panel]:
    """Whoever signs, confirms, adds lines or was refused sees the whole record. Others see its details."""
    if step.signs or step.repeats or form.errors or not form.fields:
        return admin.panels(record, user)
    return [] if step.name == "edit" else [admin.details(record)]


def _take(step: Step, request: Request, record: Listed | None, values: dict[str, Any]) -> HttpResponse:
    if step.signs:
        values["proof"] = prove_identity(request, request.user, values.pop("password"))
    order = Order(values, _seen(request) if step.guards_staleness else None, is_from_a_page=True)
    result = result_or_preparation(step, request.user, record, order)
    if isinstance(result, Preparation):
        return redirect("admin:preparation", result.pk)
    return after_step(request, step, record, result)


def after_step(request: Request, step: Step, record: Listed | None, result: Any) -> HttpResponse:
    if step.respond:
        return step.respond(request, result)
    done = _("Signed: %(step)s.") % {"step": step.signs} if step.signs else _("Saved.")
    messages.success(request, done)
    if step.repeats and record:
        return redirect(request.path if "again" in request.POST else record)
    has_page = isinstance(result, Listed) and django_admin.site.is_registered(type(result))
    shown = result if has_page else record
    # A step may take a record out of its taker's sight, as when an author cancels a draft.
    is_seen = shown and type(shown).visible_to(request.user).filter(pk=shown.pk).exists()
    return redirect(shown if shown and is_seen else step.model.list_url())


def _seen(request: Request) -> int:
    revision = request.POST.get("revision", "")
    return int(revision) if revision.isdecimal() and len(revision) < 17 else -1


def _prefilled(form: forms.Form, request: Request) -> dict[str, Any]:
    return {
        name: field.widget.value_from_datadict(request.GET, request.FILES, name)
        for name, field in form.fields.items()
        if name in request.GET
    }


def show_refusal(form: forms.Form, refusal: ValidationError) -> None:
    """Put each message at its field, or above the form where the form has no such field."""
    errors: dict[str, Any] = refusal.update_error_dict({})
    for name, field_errors in errors.items():
        form.add_error(name if name in form.fields else NON_FIELD_ERRORS, field_errors)
