from typing import Any

from django.apps import apps
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.models import User
from frame.records.roles import DOERS, PEOPLE, Role
from frame.records.signing import SignedPart
from frame.registry import register
from frame.setup import access, appearance, fields, views
from frame.site.current import site_changed
from frame.site.fields import fields_of, takes_site_fields, texts_of
from frame.site.models import Area, SavedView, Setting, SiteField, SiteSettings, StepRule, Team
from frame.workflow.conditions import Check
from frame.workflow.site_fields import EDIT
from frame.workflow.steps import AfterStep, Step
from frame.workflow.workflows import Steps, Workflow

QA, KEEPERS = (Role.QA,), (Role.QA, Role.ADMINISTRATOR)
TEAM_SET = Phrase("team.set", _("Team's members approved"))


def _note_change(step: Step, user: User, record: Any, before: str) -> None:
    if isinstance(record, Setting):
        site_changed()


def _is_under_way(record: Any, user: User) -> bool:
    workflow = Workflow.find(type(record))
    return not record.is_locked and (not workflow or not workflow.open or record.status in workflow.open)


def _filling_in(model: Any) -> Steps:
    step = Step(
        EDIT,
        _("Edit the site's fields"),
        fields.fill_in,
        ReasonForm,
        who=tuple(role for role in model.contributors if role in (Role.ANALYST, Role.QA)),
        owner=DOERS if hasattr(model, "owner") else (),
        only_if=[
            Check(_("The site has added no fields here."), lambda record, user: fields_of(model)),
            Check(_("It can no longer be changed."), _is_under_way),
        ],
    )
    return Steps(model, step)


register(
    AfterStep(_note_change),
    SignedPart("site_fields", texts_of),
    *(_filling_in(model) for model in apps.get_models() if takes_site_fields(model)),
    Steps(
        SiteSettings,
        Step("edit", _("Name and logo"), appearance.change_name, appearance.NameForm, who=KEEPERS),
        Step(
            "words",
            _("Own words"),
            appearance.change_words,
            appearance.WordsForm,
            help=_(
                "Give your word where it differs from ours. What is already signed or issued keeps its wording."
            ),
            who=KEEPERS,
        ),
        Step(
            "prefixes",
            _("Number prefixes"),
            appearance.change_prefixes,
            appearance.PrefixesForm,
            help=_("Each prefix counts from 1 in each year. Records keep the numbers that they have."),
            who=KEEPERS,
        ),
        Step(
            "apps",
            _("Apps in use"),
            appearance.switch_apps,
            appearance.AppsForm,
            help=_(
                "An app that is switched off takes no steps, and its conditions of release no longer apply. "
                "Its records can still be read and verified."
            ),
            who=QA,
            only_if=[
                Check(
                    _("No installed app can be switched off."),
                    lambda record, user: appearance.optional_apps(),
                )
            ],
            signs=Phrase("site.apps_switched", _("Apps in use approved")),
        ),
    ),
    Steps(
        Team,
        Step("add", _("Add a team"), access.add_team, access.TeamForm, who=QA, signs=TEAM_SET),
        Step("edit", _("Edit"), access.change_team, access.TeamForm, who=QA, signs=TEAM_SET),
    ),
    Steps(
        StepRule,
        Step(
            "add",
            _("Say who may take a step"),
            access.set_rule,
            access.RuleForm,
            help=_(
                "Anyone with a role or in a team that you tick may take it. Tick none to restore the default. "
                "The rules about a second person always hold."
            ),
            who=QA,
            signs=Phrase("site.rule_set", _("Who may take the step approved")),
        ),
    ),
    Steps(
        SiteField,
        Step("add", _("Add a field"), fields.add_field, fields.NewFieldForm, who=QA),
        Step("edit", _("Edit"), fields.change_field, fields.FieldForm, who=QA),
    ),
    Steps(
        SavedView,
        Step(
            "add",
            _("Save this view"),
            views.save_view,
            views.ViewForm,
            who=PEOPLE,
            in_panel=True,
            respond=lambda request, view: redirect(view.address),
        ),
        Step(
            "remove",
            _("Remove"),
            views.remove_view,
            who=KEEPERS,
            owner=PEOPLE,
            respond=lambda request, nothing: redirect(SavedView.list_url()),
        ),
    ),
    Steps(
        Area,
        Step("add", _("Add an area or a room"), form=fields.NewAreaForm, who=KEEPERS),
        Step("edit", _("Edit"), form=fields.AreaForm, who=KEEPERS),
    ),
)
