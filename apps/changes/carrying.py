"""What waits for a change: the versions that it carries, and the actions that call for it."""

from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.changes.models import PENDING, Change, ChangeRules, Item
from qms import sdk

ACTION_WAITS = sdk.NoneOf(
    _("The action is complete when this change takes effect."),
    lambda: Change.objects.filter(status__in=PENDING),
    "actions",
    lambda change: change.owner,
)


def items_of(model: Any) -> QuerySet[Item]:
    return Item.objects.filter(record_table=model._meta.db_table)


def is_carried(model: Any) -> Q:
    return Q(Exists(items_of(model).filter(record_id=OuterRef("pk"))))


@cache
def version_waits(model: Any) -> sdk.Condition:
    text = _("It takes effect with this change.")
    return sdk.NoneOf(text, lambda: items_of(model).filter(change__status__in=PENDING), "record_id")


class NeedsAChange(sdk.Must):
    """The site's rule for a kind of version."""


def needs_added() -> Iterator[tuple[str, sdk.Condition]]:
    yield sdk.step_named(sdk.Action, "complete").key, ACTION_WAITS
    required = ChangeRules.objects.values_list("required_for", flat=True).first() or []
    for kind in sdk.Versioned.all():
        yield kind.step.key, version_waits(kind.model)
        if kind.model._meta.label_lower in required:
            text = _("At this site a new version takes effect only through a change. Add it to one.")
            yield kind.step.key, NeedsAChange(text, kind.is_first | is_carried(kind.model))


def keep_as_approved(draft: Any) -> None:
    """Whoever approved a change read the versions that it carries, so those stay as they were read."""
    if not (sdk.Versioned.find(type(draft)) and sdk.site().runs(Change._meta.app_label)):
        return
    carrying = Change.objects.filter(
        status__in=PENDING, items__in=items_of(type(draft)).filter(record_id=draft.pk)
    )
    approved = carrying.filter(Q(status=Change.Status.APPROVED) | Q(approvals__signed_by__isnull=False))
    # Putting an approved change into effect locks it before its versions, so only one that is not is locked here.
    if not approved.exists():
        list(carrying.select_for_update(no_key=True, of=["self"]))
    if change := approved.first():
        message = _(
            "%(change)s carries %(draft)s, and has approvals that cover it as it stands. "
            "Have the change sent back, or the version taken off it."
        )
        raise sdk.Refused(message % {"change": change, "draft": draft})


def lacks_a_change(kind: sdk.Versioned, user: sdk.User) -> Q:
    """Match the versions that the site's rule keeps waiting. Without the rule this takes no query."""
    rule = next((each for each in kind.step.all_needs if isinstance(each, NeedsAChange)), None)
    return kind.coming & ~rule.q(user) if rule else Q(pk__in=[])


def _actions_to_complete(change: Change) -> QuerySet[sdk.Action]:
    """Leave out one that waits for another change too."""
    others = Change.objects.filter(status__in=PENDING, actions=OuterRef("pk")).exclude(pk=change.pk)
    return change.actions.filter(~Exists(others), status=sdk.Action.Status.OPEN).order_by("pk")


def _followers(change: Change) -> Iterator[tuple[sdk.Step, Any, sdk.Condition]]:
    for item in change.items.all():
        yield item.kind.step, item.record, version_waits(item.record_model)
    for action in _actions_to_complete(change):
        yield sdk.step_named(sdk.Action, "complete"), action, ACTION_WAITS


class FollowersReady(sdk.Condition):
    """Whoever puts a change into effect takes each follower's own step, under all of that step's rules."""

    def obstacles(self, record: Any, user: sdk.User) -> Iterator[sdk.Obstacle]:
        may_sign = sdk.step_named(Change, "take-effect").admits(user)
        for step, follower, waits in _followers(record):
            if not step.starts_from(follower):
                text = _("It stands at “%(status)s”. Take it further, or take it off the change.")
                yield sdk.Obstacle(text % {"status": follower.get_status_display()}, follower)
            elif not may_sign:
                continue
            elif not step.admits_anywhere(user):
                yield sdk.Obstacle(_("This is kept to: %(takers)s.") % {"takers": step.takers}, follower)
            elif isinstance(refusal := step.refusal(user, follower, despite=[waits]), sdk.Refused):
                yield sdk.Obstacle(" ".join(refusal.messages), follower)


def take_followers_along(user: sdk.User, change: Change, proof: sdk.Proof, on: date) -> None:
    """Call it once the change is in effect, as until then their steps refuse."""
    reason = _("With the change %(change)s: %(title)s") % {"change": change, "title": change.title}
    for item in change.items.all():
        item.kind.step.service(user, item.record, proof=proof, **item.kind.values(on, reason))
    for action in _actions_to_complete(change):
        evidence = _("The change %(change)s took effect on %(day)s.") % {
            "change": change,
            "day": change.effective_on,
        }
        sdk.step_named(sdk.Action, "complete").service(user, action, evidence=evidence, on=on)


def versions_still_in_use(change: Change) -> Iterator[sdk.Obstacle]:
    for item in change.items.all():
        for version in item.record_model.objects.filter(item.kind.in_use(), pk=item.record_id):
            yield sdk.Obstacle(_("It is still in use. Replace it by a later version."), version)


def shown_with(pk: int) -> list[Any]:
    """Return what the signing page shows of other records."""
    shown: list[Any] = [sdk.Action.objects.filter(changes=pk)]
    for item in Item.objects.filter(change=pk):
        shown.append(sdk.revision(item.record_model(pk=item.record_id)))
    for change in Change.objects.filter(pk=pk, status=Change.Status.EFFECTIVE):
        shown.append(change.compared())
    return shown
