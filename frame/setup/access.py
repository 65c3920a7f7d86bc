"""Who may take each step: the site's teams, and its rules."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.records.acting import save, service
from frame.records.forms import ReasonForm
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import DOERS, Role
from frame.site.current import site_changed
from frame.site.models import StepRule, Team
from frame.workflow.steps import Step


def open_to_rules() -> list[Step]:
    return [step for step in Step.all() if not step.model.has_fixed_access]


def title_of(step: Step) -> str:
    return f"{capfirst(step.model._meta.verbose_name)}: {step.label}"


def possible_roles(step: Step) -> list[Role]:
    """An auditor only reads, and neither an administrator nor a lab system can be given a quality decision."""
    return [role for role in step.model.readers if role in DOERS or role in step.who]


class TeamForm(ReasonForm):
    model, model_fields = Team, ["name", "members"]


class RuleForm(ReasonForm):
    model, model_fields = StepRule, ["roles", "teams"]
    step = forms.ChoiceField(label=_("Step"))
    field_order = ["step"]

    def prepare(self) -> None:
        steps: Any = self.fields["step"]
        steps.choices = [("", _("Choose…")), *((step.key, title_of(step)) for step in open_to_rules())]


@service()
def add_team(user: User, *, name: str, members: Sequence[User], reason: str) -> Team:
    return _set_team(user, save(Team(name=name)), members)


@service()
def change_team(user: User, team: Team, *, name: str, members: Sequence[User], reason: str) -> Team:
    return _set_team(user, save(team, name=name), members)


def _set_team(user: User, team: Team, members: Sequence[User]) -> Team:
    if user in members and not team.members.filter(pk=user.pk).exists():
        raise Refused({"members": _("Nobody adds themselves to a team. Ask a colleague in QA.")})
    team.members.set(members)
    for rule in team.rules.all():
        _refuse_a_dead_end(rule.step, "members")
    return team


@service()
def set_rule(user: User, *, step: str, roles: Sequence[str], teams: Sequence[Team], reason: str) -> StepRule:
    """With neither roles nor teams, the step's own roles apply again."""
    declared = next(each for each in open_to_rules() if each.key == step)
    if unfit := [str(Role(role).label) for role in roles if role not in possible_roles(declared)]:
        raise Refused({"roles": _("This step cannot be given to: %(roles)s.") % {"roles": ", ".join(unfit)}})
    had_it = declared.admits_anywhere(user)
    rule = save(StepRule.objects.filter(step=step).first() or StepRule(step=step), roles=list(roles))
    rule.teams.set(teams)
    _refuse_a_dead_end(step, "teams")
    if declared.admits_anywhere(user) and not had_it:
        raise Refused(_("Nobody gives a step to themselves. Ask someone who may take it now."))
    return rule


def _refuse_a_dead_end(key: str, field: str) -> None:
    site_changed()
    if (step := Step.find(key)) and not step.people().exists():
        raise Refused({field: _("Nobody could then take “%(step)s”.") % {"step": title_of(step)}})
