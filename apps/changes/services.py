from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.changes.carrying import take_followers_along
from apps.changes.models import UNAPPROVED, Answer, Approval, Change, ChangeRules, Item, Question, Task
from qms import sdk

NUMBERS = sdk.Series("CC", _("Changes"))
Status = Change.Status
DAYS_ALLOWED, DAYS_ALLOWED_IN_AN_EMERGENCY = 90, 7
IN_EFFECT = sdk.Phrase(
    "change.in_effect", _("Change put into effect, and the versions that it carries approved")
)
CHECKED = sdk.Phrase("change.checked", _("Change checked"))
OUTCOMES = sdk.outcomes("change.checked", _("Change checked"), Change.Outcome.choices)
ENDORSED = sdk.Phrase("change.endorsed", _("Change approved for my function"))


def _keep_back(products: Sequence[sdk.Product]) -> None:
    """Lock their batches, so that no release overtakes an emergency change."""
    unreleased = sdk.Batch.objects.filter(product__in=products, status=sdk.Batch.Status.IN_PROGRESS)
    sdk.Batch.lock_all(unreleased.values_list("pk", flat=True))


def _check_expiry(change: Change, earliest: date) -> None:
    if change.expires_on and change.expires_on < earliest:
        raise sdk.Refused({"expires_on": _("Its last day cannot be before %(day)s.") % {"day": earliest}})


def _work_on(user: sdk.User, change: Change) -> QuerySet[sdk.User]:
    """Make `user` an author, and return those who are not."""
    change.add_author(user)
    others = sdk.User.objects.exclude(pk__in=change.authors.all())
    if not sdk.step_named(Change, "approve").people().filter(pk__in=others).exists():
        raise sdk.Refused(
            _("Nobody would be left to approve it. Reassign it if it is yours, or comment instead.")
        )
    return others


def _link_actions(user: sdk.User, change: Change, actions: Sequence[sdk.Action]) -> None:
    for action in set(actions) ^ set(change.actions.filter(status=sdk.Action.Status.OPEN)):
        if not (user.has_role(sdk.Role.QA) or user.is_system or action.owner_id == user.pk):
            raise sdk.Refused(
                {"actions": _("Only QA or its owner can decide this for %(action)s.") % {"action": action}}
            )
        (change.actions.add if action in actions else change.actions.remove)(action)


@sdk.service()
def request_change(
    user: sdk.User,
    *,
    products: Sequence[sdk.Product] = (),
    actions: Sequence[sdk.Action] = (),
    owner: sdk.User | None = None,
    made_on: date | None = None,
    due_on: date | None = None,
    on: date | None = None,
    **values: Any,
) -> Change:
    """With `made_on` it is an emergency change, which has been in effect since that day."""
    on = on or timezone.localdate()
    if made_on and made_on > on:
        raise sdk.Refused({"made_on": _("This day is in the future. Leave it empty, and wait for approval.")})
    if made_on:
        _keep_back(products)
    latest = on + timedelta(days=DAYS_ALLOWED_IN_AN_EMERGENCY if made_on else DAYS_ALLOWED)
    change = Change(
        number=NUMBERS.next(on), requested_on=on, is_emergency=bool(made_on), effective_on=made_on
    )
    sdk.save(change, due_on=min(due_on or latest, latest) if made_on else due_on or latest, **values)
    _check_expiry(change, made_on or on)
    change.products.set(products)
    change.add_author(user)
    _link_actions(user, change, actions)
    sdk.assign(user, change, owner or user)
    return sdk.save(change)


@sdk.service()
def edit_change(
    user: sdk.User,
    change: Change,
    *,
    products: Sequence[sdk.Product],
    actions: Sequence[sdk.Action],
    reason: str,
    **values: Any,
) -> Change:
    if change.is_emergency:
        if set(change.products.all()) - set(products):
            raise sdk.Refused(
                {"products": _("That would free its batches. Have QA cancel it, and request it anew.")}
            )
        _keep_back(products)
    change.products.set(products)
    _check_versions(change, [item.record for item in change.items.all()], "products")
    _link_actions(user, change, actions)
    _work_on(user, change)
    _check_expiry(sdk.save(change, **values), change.effective_on or change.requested_on)
    return change


@sdk.service()
def assess_change(
    user: sdk.User,
    change: Change,
    *,
    characteristics: Sequence[sdk.Characteristic] = (),
    functions: Sequence[sdk.Team] = (),
    criterion: str,
    days: int,
    **given: Any,
) -> Change:
    """`given` holds `impact_ID` (`yes` or `no`) and `note_ID` for each of the site's questions."""
    answers, teams = [], set(functions)
    for question in ChangeRules.current().questions.filter(is_active=True).select_related("function"):
        answer, note = given.get(f"impact_{question.pk}"), given.get(f"note_{question.pk}", "")
        if answer not in ("yes", "no"):
            raise sdk.Refused({f"impact_{question.pk}": _("Answer every question.")})
        if answer == "yes" and not note.strip():
            raise sdk.Refused({f"note_{question.pk}": _("Say how, and what will be done about it.")})
        answers.append(Answer(change=change, question=question.text, is_affected=answer == "yes", note=note))
        teams |= {question.function} if answer == "yes" and question.function else set()
    others = _work_on(user, change)
    for team in teams:
        if not sdk.step_named(Change, "endorse").people().filter(pk__in=others, teams=team).exists():
            raise sdk.Refused(_("%(team)s has no member who did not write this change.") % {"team": team})
    change.answers.all().delete()
    Answer.objects.bulk_create(answers)
    Approval.objects.bulk_create(Approval(change=change, function=team) for team in sorted(teams, key=str))
    change.characteristics.set(characteristics)
    return sdk.save(change, criterion=criterion, days=days)


@sdk.service()
def endorse_change(user: sdk.User, change: Change, *, proof: sdk.Proof) -> Change:
    waiting = list(change.approvals.filter(signed_by=None, function__members=user).select_related("function"))
    for approval in waiting:
        sdk.save(approval, signed_by=user)
    sdk.sign(user, change, ENDORSED, proof, ", ".join(map(str, waiting)))
    return change


@sdk.service()
def send_back(user: sdk.User, change: Change, *, reason: str) -> Change:
    change.approvals.all().delete()
    return change


def _check_versions(change: Change, versions: Sequence[Any], field: str) -> None:
    """A version for a product must be for one that the change names, or its batches would not show the change."""
    named = set(change.products.values_list("pk", flat=True))
    for version in versions:
        if hasattr(version, "product_id") and version.product_id not in named:
            message = _("%(version)s is for a product that the change does not name.")
            raise sdk.Refused({field: message % {"version": version}})


@sdk.service()
def carry_versions(user: sdk.User, change: Change, **versions: Any) -> Change:
    if not (chosen := {field: version for field, version in versions.items() if version}):
        raise sdk.Refused(_("Choose a version."))
    for field, version in chosen.items():
        version.lock()
        kind: Any = sdk.Versioned.find(type(version))
        if not kind.model.objects.filter(kind.coming, pk=version.pk).exists():
            raise sdk.Refused({field: _("%(version)s can no longer take effect.") % {"version": version}})
        _check_versions(change, [version], field)
        sdk.save(Item(change=change, name=str(version)[:300]), record=version)
    return _ask_for_approvals_again(change)


def _ask_for_approvals_again(change: Change) -> Change:
    """They were given for other versions than it carries now."""
    change.approvals.exclude(signed_by=None).update(signed_by=None)
    return change


@sdk.service()
def drop_version(user: sdk.User, change: Change, *, item: Item, reason: str) -> Change:
    change.items.filter(pk=item.pk).delete()
    return _ask_for_approvals_again(change)


@sdk.service()
def name_batches(user: sdk.User, change: Change, *, batches: Sequence[sdk.Batch]) -> Change:
    if (
        decided := sdk.Batch.objects.filter(pk__in=[each.pk for each in batches])
        .exclude(status="in_progress")
        .first()
    ):
        raise sdk.Refused(
            {"batches": _("%(batch)s is already decided. Report a nonconformance.") % {"batch": decided}}
        )
    change.batches.add(*batches)
    return change


@sdk.service()
def unname_batches(user: sdk.User, change: Change, *, batches: Sequence[sdk.Batch], reason: str) -> Change:
    change.batches.remove(*batches)
    return change


@sdk.service()
def add_task(
    user: sdk.User, change: Change, *, owner: sdk.User, due_on: date | None = None, description: str
) -> Task:
    task = sdk.save(Task(change=change, description=description, due_on=due_on or change.due_on))
    sdk.assign(user, task, owner)
    return sdk.save(task)


@sdk.service()
def complete_task(user: sdk.User, task: Task, *, evidence: str) -> Task:
    return sdk.save(task, evidence=evidence, done_by=user)


@sdk.service()
def reopen_task(user: sdk.User, task: Task, *, reason: str) -> Task:
    return sdk.save(task, done_by=None)


@sdk.service()
def take_effect(user: sdk.User, change: Change, *, proof: sdk.Proof, on: date | None = None) -> Change:
    on = on or timezone.localdate()
    change.effective_on = change.effective_on or on
    change.plan_the_check()
    sdk.save(change, status=Status.EFFECTIVE)
    take_followers_along(user, change, proof, on)
    sdk.sign(user, change, IN_EFFECT, proof)
    return change


@sdk.service()
def take_back(user: sdk.User, change: Change, *, reason: str) -> Change:
    return sdk.save(change, check_on=None, effective_on=change.effective_on if change.is_emergency else None)


@sdk.service()
def prolong_change(user: sdk.User, change: Change, *, expires_on: date, reason: str) -> Change:
    change.expires_on = expires_on
    _check_expiry(change, timezone.localdate())
    return sdk.save(change)


@sdk.service()
def end_change(user: sdk.User, change: Change, *, ended_on: date, reason: str) -> Change:
    assert change.effective_on
    if not change.effective_on <= ended_on <= timezone.localdate():
        raise sdk.Refused({"ended_on": _("Give a day from %(day)s to today.") % {"day": change.effective_on}})
    change.ended_on = ended_on
    change.plan_the_check()
    return sdk.save(change)


@sdk.service()
def resume_change(user: sdk.User, change: Change, *, reason: str) -> Change:
    change.ended_on = None
    change.plan_the_check()
    return sdk.save(change)


@sdk.service()
def check_change(
    user: sdk.User, change: Change, *, outcome: str, reason: str, proof: sdk.Proof, on: date | None = None
) -> Change:
    if outcome == Change.Outcome.NOT_AS_INTENDED and not change.follow_up:
        title = _("%(change)s did not work as intended: %(title)s") % {
            "change": change,
            "title": change.title,
        }
        products = list(change.products.all())
        product = products[0] if len(products) == 1 else None
        change.follow_up = sdk.report_nonconformance(
            user, title=title[:200], description=reason, product=product
        )
    closed_on = on or timezone.localdate()
    sdk.save(change, status=Status.CLOSED, outcome=outcome, evidence=change.compared(), closed_on=closed_on)
    sdk.sign(user, change, OUTCOMES[outcome], proof, reason)
    return change


def _give_up(change: Change) -> Change:
    """Its versions and actions go their own way again."""
    change.items.all().delete()
    change.approvals.filter(signed_by=None).delete()
    change.tasks.filter(status=Task.Status.OPEN).update(status=Task.Status.CANCELLED)
    return sdk.save(change, closed_on=timezone.localdate())


@sdk.service()
def withdraw_change(user: sdk.User, change: Change, *, reason: str) -> Change:
    return _give_up(change)


@sdk.service()
def reject_change(user: sdk.User, change: Change, *, reason: str) -> Change:
    """A batch that was released before anyone knew of the change now rests on something that was never approved."""
    if change.status in UNAPPROVED:
        about = {"change": change.number, "reason": reason}
        why = _("It was made under %(change)s, which was rejected: %(reason)s") % about
        released = change.made_under(sdk.Batch.objects.filter(status="released", source_system=""))
        sdk.place_holds(user, [(batch, change, why) for batch in released])
    return _give_up(change)


@sdk.service()
def reopen_change(user: sdk.User, change: Change, *, reason: str) -> Change:
    if change.status == Status.CANCELLED:
        change.approvals.all().delete()
    status = Status.EFFECTIVE if change.status == Status.CLOSED else Status.REQUESTED
    return sdk.save(change, status=status, closed_on=None, outcome="", evidence={})


@sdk.service()
def add_question(user: sdk.User, rules: ChangeRules, **values: Any) -> ChangeRules:
    sdk.save(Question(rules=rules), **values)
    return rules
