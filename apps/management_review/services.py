"""Writing, approving and correcting a management review, and carrying out its decisions."""

from datetime import date, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.management_review.document import REVIEW
from apps.management_review.models import Decision, ManagementReview
from frame.assignments.owners import ASSIGNED, can_own
from frame.documents.issuing import flag, issue, numbered
from frame.metrics.scope import Period
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Conflict, Refused
from frame.records.signing import Proof, canonical, digest_of, sign
from frame.site.numbers import Series
from frame.workflow.steps import step_named

Status = ManagementReview.Status
REVIEWS = Series("MR", _("Management reviews"))
DECISIONS = Series("MRD", _("Management decisions"))
FURTHEST_DUE = timedelta(days=3 * 365)
"""It catches a mistyped year."""
APPROVED = Phrase("management_review.approved", _("Management review approved"))
WITHDRAWN = Phrase("management_review.withdrawn", _("Management review cancelled"))


@service()
def start_review(user: User, *, first_day: date, last_day: date) -> ManagementReview:
    Period.checked(first_day, last_day)
    same = ManagementReview.objects.filter(first_day=first_day, last_day=last_day)
    if other := same.filter(status__in=[Status.DRAFT, Status.APPROVED]).first():
        raise Refused(_("%(review)s is of this period. Open that one, or supersede it.") % {"review": other})
    return save(ManagementReview(number=REVIEWS.next(), first_day=first_day, last_day=last_day))


@service()
def write_minutes(user: User, review: ManagementReview, **minutes: Any) -> ManagementReview:
    if all(getattr(review, name) == value for name, value in minutes.items()):
        return review
    held_on = minutes.get("held_on")
    if held_on and not review.last_day <= held_on <= timezone.localdate():
        raise Refused({"held_on": _("Give a day from the period's last until today.")})
    review.add_author(user)
    return save(review, **minutes)


@service()
def add_decision(user: User, review: ManagementReview, **values: Any) -> ManagementReview:
    _draft(user, Decision(number=DECISIONS.next(), review=review), **values)
    return review


@service()
def edit_decision(user: User, decision: Decision, **values: Any) -> ManagementReview:
    _draft(user, decision, **values)
    return decision.review


def _draft(user: User, decision: Decision, *, description: str, owner: User, due_on: date) -> None:
    today = timezone.localdate()
    if not today <= due_on <= today + FURTHEST_DUE:
        raise Refused({"due_on": _("Give a day from today, and within three years.")})
    if not can_own(Decision, owner):
        raise Refused({"owner": _("The owner must be a person with an active account.")})
    decision.review.add_author(user)
    save(decision, description=description, owner=owner, due_on=due_on)


@service()
def drop_decision(user: User, decision: Decision, *, reason: str) -> ManagementReview:
    decision.review.add_author(user)
    return decision.review


@service()
def approve_review(user: User, review: ManagementReview, *, proof: Proof) -> ManagementReview:
    """Freeze what it says, sign and issue it, and give each decision to its owner."""
    stated = review.stated
    if review.shown_digest and review.shown_digest != digest_of(canonical(stated)):
        # The records that are counted are not locked, so they can change after the page's own check.
        raise Conflict(_("The period's figures have just changed. Read them again."), code="stale")
    if earlier := review.supersedes:
        earlier.lock()
        if earlier.is_locked:
            save(earlier, status=Status.SUPERSEDED)
            why = _("Superseded by %(review)s: %(reason)s") % {
                "review": review,
                "reason": review.why_superseded,
            }
            flag(REVIEW, [(earlier, why)])
    for decision in review.decisions.filter(status=Decision.Status.PROPOSED).select_related("owner"):
        save(decision, status=Decision.Status.OPEN)
        news = ASSIGNED % {"work": decision, "what": decision.summary[:200]}
        notify(filter(None, [decision.owner]), [(decision, news)])
    printing = numbered(REVIEW, user)
    sign(user, save(review, status=Status.APPROVED, frozen=stated), APPROVED, proof, printing.number)
    issue(REVIEW, review, printing)
    return review


@service()
def cancel_draft(user: User, review: ManagementReview, *, reason: str) -> ManagementReview:
    review.decisions.filter(status=Decision.Status.PROPOSED).update(status=Decision.Status.DROPPED)
    return review


@service()
def supersede_review(user: User, review: ManagementReview, *, reason: str) -> ManagementReview:
    """Start a draft with its words. Their authors are authors of the draft too, as is whoever gives the reason."""
    copied = {name: getattr(review, name) for name in ("first_day", "last_day", *review.WRITTEN)}
    draft = save(ManagementReview(number=REVIEWS.next(), **copied), supersedes=review, why_superseded=reason)
    draft.authors.set({*review.authors.all(), user})
    return draft


@service()
def withdraw_review(user: User, review: ManagementReview, *, reason: str) -> ManagementReview:
    flag(REVIEW, [(review, f"{WITHDRAWN}: {reason}")])
    return review


@service()
def complete_decision(user: User, decision: Decision, *, outcome: str) -> Decision:
    return save(decision, outcome=outcome, ended_by=user, ended_on=timezone.localdate())


@service()
def cancel_decision(user: User, decision: Decision, *, reason: str) -> Decision:
    told = User.objects.filter(pk=decision.owner_id or 0, is_active=True)
    step_named(Decision, "cancel").announce(user, decision, Decision.Status.CANCELLED.label, reason, told)
    return save(decision, outcome=reason, ended_by=user, ended_on=timezone.localdate())


@service()
def reopen_decision(user: User, decision: Decision, *, reason: str) -> Decision:
    return save(decision, outcome="", ended_by=None, ended_on=None)
