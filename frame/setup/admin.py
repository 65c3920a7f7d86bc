from itertools import groupby
from typing import Any

from django.contrib import admin
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import StoredFile
from frame.records.roles import OVERSEERS, PEOPLE, Role
from frame.setup.access import open_to_rules, title_of
from frame.setup.appearance import optional_apps
from frame.site.current import site
from frame.site.models import Area, SavedView, SiteField, SiteSettings, StepRule, Team
from frame.workflow.steps import Step, step_named


@admin.register(SiteSettings)
class SiteSettingsAdmin(RecordAdmin):
    columns = facts = ["shown_name", "own_words", "own_prefixes", "apps_off"]

    @admin.display(description=_("Name and address"))
    def shown_name(self, settings: SiteSettings) -> Any:
        return site().name or _("None yet")

    @admin.display(description=_("Own words"))
    def own_words(self, settings: SiteSettings) -> list[str]:
        return [f"{ours} → {singular}" for ours, (singular, _plural) in settings.words.items()]

    @admin.display(description=_("Number prefixes"))
    def own_prefixes(self, settings: SiteSettings) -> list[str]:
        return [f"{ours} → {theirs}" for ours, theirs in settings.prefixes.items()]

    @admin.display(description=_("Switched off"))
    def apps_off(self, settings: SiteSettings) -> list[Any]:
        return [app.verbose_name for app in optional_apps() if app.label in settings.switched_off]


@page("site/", "site", OVERSEERS, Menu(Section.SET_UP, 5, _("This site"), roles=(Role.ADMINISTRATOR,)))
def this_site(request: Request) -> HttpResponse:
    return redirect(SiteSettings.objects.get())


@page("site/logo/<str:sha256>/", "logo", PEOPLE)
def logo(request: Request, sha256: str) -> HttpResponse:
    if sha256 != site().logo:
        raise Http404
    return HttpResponse(StoredFile.objects.get(pk=sha256).read(), "image/png")


@page("site/steps/", "steps", OVERSEERS, Menu(Section.SET_UP, 6, _("Who may do what")))
def who_may(request: Request) -> HttpResponse:
    may_change = step_named(StepRule, "add").admits(request.user)
    team_ids = dict(Team.objects.values_list("name", "pk"))

    def row(step: Step) -> list[Any]:
        rule = step.rule
        ticked = (
            {"roles": rule.roles, "teams": [team_ids[name] for name in rule.teams]}
            if rule
            else {"roles": step.who}
        )
        change = Link(_("Change"), StepRule.list_url("add", step=step.key, **ticked)) if may_change else ""
        takers = f"{step.takers}; {_('its owner')}" if step.owner else step.takers
        return [step.label, Badge(takers, "warn") if rule else takers, bool(step.signs), change]

    def kind(step: Step) -> str:
        return str(capfirst(step.model._meta.verbose_name_plural))

    columns = [_("Step"), _("Who"), _("Signed"), _("Rule")]
    panels = [
        table(title, columns, map(row, steps))
        for title, steps in groupby(sorted(open_to_rules(), key=kind), kind)
    ]
    return render_page(request, "setup/steps.html", _("Who may do what"), panels=panels)


@admin.register(Team)
class TeamAdmin(RecordAdmin):
    about = _("A team is a group of people to whom steps can be kept, such as release to Qualified Persons.")
    columns = facts = ["name", "members"]
    ordering = ["name"]


@admin.register(StepRule)
class StepRuleAdmin(RecordAdmin):
    columns = facts = ["title", "roles", "teams"]

    @admin.display(description=_("Step"))
    def title(self, rule: StepRule) -> str:
        return title_of(step) if (step := Step.find(rule.step)) else rule.step


@admin.register(SiteField)
class SiteFieldAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 7)
    about = _("Fields of your own, on any kind of record. A signature covers them like any other field.")
    columns = ["label", "on", "kind", "required", "is_active"]
    facts = [*columns, "key", "choices", "leads_to", "help", "feeds_advisor"]

    @admin.display(description=_("On"))
    def on(self, field: SiteField) -> Any:
        return SiteField.in_words("record_type", field.record_type)

    @admin.display(description=_("Leads to"))
    def leads_to(self, field: SiteField) -> Any:
        return SiteField.in_words("target_type", field.target_type)

    @admin.display(description=_("Required from"))
    def required(self, field: SiteField) -> Any:
        return getattr(Step.find(f"{field.record_type}.{field.required_from}"), "label", "")


@admin.register(Area)
class AreaAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 8)
    about = _("The places that records can name.")
    columns = ["code", "name", "within", "is_active"]
    facts = [*columns, "rooms", "people"]
    filters = ["within", "is_active"]
    search_fields = ["code", "name"]
    ordering = ["code"]


@admin.register(SavedView)
class SavedViewAdmin(RecordAdmin):
    about = _("Each is a tab above its list. To save one, choose that list's columns and filters first.")
    columns = facts = ["name", "opens", "owner", "is_shared"]
    ordering = ["name"]

    @admin.display(description=_("List"))
    def opens(self, view: SavedView) -> Link:
        return Link(SiteField.in_words("record_type", view.record_type), view.address)
