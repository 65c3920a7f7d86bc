from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from apps.changes.carrying import is_carried
from apps.changes.models import Change, ChangeRules, Item, Question, Task
from qms import sdk

REQUEST = ["title", "description", "products", "area", "kind", "expires_on", "actions"]


class RequestFields(sdk.StepForm):
    model, model_fields = Change, REQUEST

    def prepare(self) -> None:
        actions = sdk.Action.still_open()
        if self.user and not self.user.has_role(sdk.Role.QA):
            linked = self.record.actions.values("pk") if self.record else []
            actions = actions.filter(Q(owner=self.user) | Q(pk__in=linked))
        field: Any = self.fields["actions"]
        field.queryset, field.help_text = actions, _("Each is complete when the change takes effect.")
        field.label_from_instance = lambda action: f"{action}: {action.description[:80]}"
        if self.record:
            self.initial["actions"] = [each for each in self.initial["actions"] if each.status == "open"]


class RequestForm(RequestFields):
    model_fields = [*REQUEST, "due_on"]
    made_on = forms.DateField(
        label=_("Already made, in an emergency, on"),
        required=False,
        help_text=_(
            "Batches of these products made since then are not released until the change is approved."
        ),
    )
    owner = sdk.owner_field(required=False, help_text=_("By default, you."))
    folded, fold_summary = ["actions", "due_on", "owner"], _("Actions that call for it, due date and owner")


class EditForm(RequestFields, sdk.ReasonForm):
    pass


class AssessmentForm(sdk.StepForm):
    model, model_fields = Change, ["criterion", "days", "characteristics"]
    functions = forms.ModelMultipleChoiceField(
        sdk.Team.objects.all(),
        label=_("Further functions that must approve"),
        required=False,
        help_text=_("Besides QA, and those that your answers call for."),
    )

    def prepare(self) -> None:
        self.fields["criterion"].required = True
        if not self.record:
            return
        tests: Any = self.fields["characteristics"]
        tests.queryset = sdk.Characteristic.objects.filter(product__in=self.record.products.all())
        earlier = {answer.question: answer for answer in self.record.answers.all()}
        asked: dict[str, forms.Field] = {}
        for question in ChangeRules.current().questions.filter(is_active=True):
            answer = earlier.get(question.text)
            asked[f"impact_{question.pk}"] = forms.ChoiceField(
                label=question.text,
                choices=[("", _("Choose…")), ("yes", _("Yes")), ("no", _("No"))],
                initial=answer and ("yes" if answer.is_affected else "no"),
            )
            asked[f"note_{question.pk}"] = forms.CharField(
                label=_("How, or why not"), required=False, max_length=10_000, initial=answer and answer.note
            )
        self.fields = asked | self.fields


class CarryForm(sdk.StepForm):
    def prepare(self) -> None:
        for kind in sdk.Versioned.all():
            meta = kind.model._meta
            free = kind.model.objects.filter(kind.coming, ~is_carried(kind.model))
            self.fields[meta.model_name] = forms.ModelChoiceField(
                kind.model.visible_to(self.user).filter(pk__in=free.values("pk")) if self.user else free,
                label=capfirst(meta.verbose_name),
                required=False,
            )
            if self.user and not self.user.has_role(*kind.model.readers):
                del self.fields[meta.model_name]


class DropForm(sdk.ReasonForm):
    item = forms.ModelChoiceField(Item.objects.none(), label=_("Version"))
    field_order = ["item"]

    def prepare(self) -> None:
        if self.record:
            field: Any = self.fields["item"]
            field.queryset = self.record.items.all()


class BatchesForm(sdk.StepForm):
    batches = forms.ModelMultipleChoiceField(sdk.Batch.objects.none(), label=_("Batches"))

    def prepare(self) -> None:
        if self.record:
            field: Any = self.fields["batches"]
            field.queryset = self.offered()

    def offered(self) -> Any:
        unreleased = sdk.Batch.objects.filter(status=sdk.Batch.Status.IN_PROGRESS, source_system="")
        return unreleased.filter(product__in=self.record.products.all()).exclude(
            pk__in=self.record.batches.all()
        )


class UnnameForm(BatchesForm, sdk.ReasonForm):
    field_order = ["batches"]

    def offered(self) -> Any:
        return self.record.batches.all()


class TaskForm(sdk.StepForm):
    model, model_fields = Task, ["description", "due_on"]
    owner = sdk.owner_field()


class EvidenceForm(sdk.StepForm):
    evidence = sdk.text_area(_("Evidence"), help_text=_("What was done, and where that is recorded."))


class ProlongForm(sdk.ReasonForm):
    expires_on = forms.DateField(label=_("New last day"))
    field_order = ["expires_on"]


class EndForm(sdk.StepForm):
    ended_on = forms.DateField(label=_("Last day on which it applied"), initial=timezone.localdate)
    reason = sdk.text_area(_("How it was undone"), help_text=_("Or the permanent change that replaces it."))


class CheckForm(sdk.StepForm):
    outcome = forms.ChoiceField(label=_("Outcome"), choices=[("", _("Choose…")), *Change.Outcome.choices])
    reason = sdk.text_area(_("What shows it"))


class RulesForm(sdk.ReasonForm):
    model, model_fields = ChangeRules, ["required_for"]


class NewQuestionForm(sdk.StepForm):
    model, model_fields = Question, ["text", "function"]


class QuestionForm(sdk.ReasonForm):
    model, model_fields = Question, ["text", "function", "is_active"]
