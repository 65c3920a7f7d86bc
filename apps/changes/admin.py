from dataclasses import replace
from typing import Any

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from apps.changes.models import PENDING, Change, ChangeRules, Item, Question, Task, kinds_of_version
from qms import sdk

SECTION = sdk.Section("changes", _("Change control"), 40)
ABOUT_A_CHANGE = ["self", "title", "status", "effective_on"]


@admin.register(Change)
class ChangeAdmin(sdk.AssignableAdmin):
    menu = sdk.Menu(SECTION, roles=(sdk.Role.REPORTER, sdk.Role.QA, sdk.Role.AUDITOR))
    about = _(
        "Anything that alters how a product is made or tested is assessed and approved here before it is done."
    )
    columns = ["number", "title", "kind", "status", "owner", "due", "effective_on"]
    facts = [
        "description",
        "kind",
        "expires_on",
        "products",
        "area",
        "actions",
        "owner",
        "due_on",
        "authors",
        "requested_on",
        "effective_on",
        "ended_on",
        "criterion",
        "characteristics",
        "days",
        "check_on",
        "closed_on",
        "follow_up",
        "source_system",
    ]
    badges = ["status", "emergency", "outcome", "lateness"]
    filters = [
        "status",
        "kind",
        "is_emergency",
        ("product", "products"),
        ("area", sdk.AreaFilter()),
        "effective_on",
        *sdk.assignment_filters(Change),
    ]
    search_fields = ["number", "title", "description"]

    @admin.display(description=_("Emergency"))
    def emergency(self, change: Change) -> sdk.Badge | None:
        return sdk.Badge(_("Emergency"), "bad") if change.is_emergency else None

    def panels(self, record: Any, user: sdk.User) -> list[sdk.Panel]:
        """Its approvals and its taking effect cover its versions, so signers see each as its own page shows it."""
        panels = super().panels(record, user)
        if record.status == Change.Status.ASSESSED or (
            record.status == Change.Status.APPROVED and sdk.step_named(Change, "take-effect").admits(user)
        ):
            for item in record.items.all():
                if user.has_role(*item.record_model.readers):
                    listing: Any = self.admin_site.get_model_admin(item.record_model)
                    own = listing.panels(listing.find(user, item.record_id), user)
                    shown = (
                        each for each in own if "stages" not in each.context and each.title != CARRIED_BY
                    )
                    panels += [replace(each, title=f"{item.name}: {each.title}", links=()) for each in shown]
        return panels


@admin.register(Task)
class TaskAdmin(sdk.AssignableAdmin):
    columns = ["description", "change", "status", "owner", "due"]
    facts = ["description", "owner", "due_on", "evidence", "done_by"]
    badges = ["status", "lateness"]
    filters = ["status", "change", *sdk.assignment_filters(Task)]
    search_fields = ["description", "evidence"]
    search_rank = None


@admin.register(ChangeRules)
class RulesAdmin(sdk.SingleRecordAdmin):
    menu = sdk.Menu(sdk.Section.SET_UP, 63)
    facts = ["required"]
    search_rank = None

    @admin.display(description=_("A change is required for"))
    def required(self, rules: ChangeRules) -> Any:
        labels = dict(kinds_of_version())
        return [labels.get(key, key) for key in rules.required_for] or _(
            "Nothing. A version may take effect by itself."
        )


@admin.register(Question)
class QuestionAdmin(sdk.RecordAdmin):
    columns = facts = ["text", "function", "is_active"]
    search_rank = None


@sdk.panel(ChangeRules)
def questions(rules: ChangeRules, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Questions on impact"), rules.questions.all(), ["self", "function", "is_active"]
    )


@sdk.panel(Change, 5)
def before_and_after(change: Change, user: sdk.User) -> sdk.Panel | None:
    found = change.compared() if change.status == Change.Status.EFFECTIVE else change.evidence
    if not (found and user.has_role(*sdk.Characteristic.readers)):
        return None
    return sdk.table(
        _("Before and after"),
        [_("Of"), _("Figure"), _("Before"), _("After")],
        ([each[name] for name in ("of", "figure", "before", "after")] for each in found["figures"]),
        help=_("Results measured in %(before)s, and in %(after)s.") % found,
    )


@sdk.panel(Change, 10)
def impact(change: Change, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(_("Impact"), change.answers.all(), ["question", "is_affected", "note"])


@sdk.panel(Change, 15)
def approvals(change: Change, user: sdk.User) -> sdk.Panel | None:
    return sdk.table(
        _("Functions affected"),
        [_("Function"), _("Approved by")],
        (
            [str(each), str(each.signed_by) if each.signed_by else sdk.Badge(_("Not yet"), "warn")]
            for each in change.approvals.select_related("function", "signed_by").order_by("pk")
        ),
    )


@sdk.panel(Change, 20)
def versions(change: Change, user: sdk.User) -> sdk.Panel | None:
    return sdk.table(
        _("Versions that take effect with it"),
        [_("Version"), _("Kind")],
        (
            [sdk.Link(item.name, item.record_url), item.record_model._meta.verbose_name.capitalize()]
            for item in change.items.all()
        ),
        links=sdk.links(change, user, "drop"),
    )


@sdk.panel(Change, 25)
def tasks(change: Change, user: sdk.User) -> sdk.Panel | None:
    fields = ["self", "description", "owner", "due_on", "status", "evidence"]
    return sdk.records_table(_("Tasks"), change.tasks.order_by("pk"), fields)


@sdk.panel(Change, 30)
def batches(change: Change, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(
        _("Batches made under it"),
        change.made_under(sdk.Batch.objects.exclude(status="cancelled")).order_by("-pk"),
        ["self", "manufactured_on", "status"],
        empty=_("None.") if change.status in PENDING else "",
        links=sdk.links(change, user, "name-batches", "unname-batches"),
    )


@sdk.panel(sdk.Batch, 55)
def changes_of_batch(batch: sdk.Batch, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table(_("Made under these changes"), Change.over_batch(batch), ABOUT_A_CHANGE)


def _request(user: sdk.User, **values: Any) -> list[sdk.Link]:
    step = sdk.step_named(Change, "add")
    return [sdk.Link(step.label, Change.list_url("add", **values))] if step.admits(user) else []


@sdk.panel(sdk.Action, 15)
def changes_of_action(action: sdk.Action, user: sdk.User) -> sdk.Panel | None:
    links = []
    if action.status == sdk.Action.Status.OPEN and (action.owner_id == user.pk or user.has_role(sdk.Role.QA)):
        products = action.nonconformances.exclude(product=None).values_list("product__code", flat=True)
        links = _request(
            user, title=action.description[:200], actions=action.number, products=list(products.distinct())
        )
    empty = (
        _("If it calls for a change, request one. It is then complete when that takes effect.")
        if links
        else ""
    )
    if not user.has_role(*Change.readers):
        return None
    return sdk.records_table(_("Changes"), action.changes.all(), ABOUT_A_CHANGE, empty=empty, links=links)


CARRIED_BY = _("Takes effect with")


def change_of_version(version: Any, user: sdk.User) -> sdk.Panel | None:
    carrying = Change.objects.filter(pk__in=Item.of(version).values("change"))
    if not user.has_role(*Change.readers):
        return None
    is_pending = carrying.filter(status__in=PENDING).exists()
    lock = _(
        "From the change's first approval on, this version can be edited only if the change is sent back."
    )
    return sdk.records_table(CARRIED_BY, carrying, ABOUT_A_CHANGE, help=lock if is_pending else "")


for _kind in sdk.Versioned.all():
    sdk.panel(_kind.model, 5)(change_of_version)
