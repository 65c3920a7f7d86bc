"""The comments and attachments of every record that takes them."""

from django import forms
from django.apps import apps
from django.utils.translation import gettext_lazy as _

from frame.evidence import services as evidence
from frame.records.forms import StepForm, text_area
from frame.records.models import Record
from frame.workflow.conditions import Check
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps


class CommentForm(StepForm):
    text = text_area(_("Comment"))


class AttachmentForm(StepForm):
    file = forms.FileField(label=_("File"), max_length=255, help_text=f"≤ {evidence.MAX_ATTACHMENT_MB} MB")


UNLOCKED = Check(
    lambda record: _("%(record)s is signed and locked.") % {"record": record},
    lambda record, user: not record.is_locked,
)


def evidence_steps() -> list[Steps]:
    return [
        Steps(
            model,
            Step(
                "comment",
                _("Comment"),
                evidence.add_comment,
                CommentForm,
                who=model.contributors,
                only_adds=True,
            ),
            Step(
                "attach",
                _("Attach a file"),
                evidence.attach_file,
                AttachmentForm,
                who=model.contributors,
                only_if=[UNLOCKED],
                only_adds=True,
            ),
        )
        for model in apps.get_models()
        if issubclass(model, Record) and model.contributors
    ]
