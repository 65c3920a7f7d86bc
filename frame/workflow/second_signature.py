"""What one person may only propose, and a second signs or declines."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.fields import long_text, person
from frame.records.forms import ReasonForm
from frame.records.models import Record, User
from frame.records.roles import Roles
from frame.workflow.conditions import MustNot, own_work
from frame.workflow.queues import Queue
from frame.workflow.steps import Step, steps_of

PROPOSED = Phrase(
    "proposal.made", _("%(record)s awaits a second signature. %(user)s proposes: %(proposal)s. %(reason)s")
)
SIGNED = Phrase("proposal.signed", _("%(record)s: %(proposal)s. %(user)s has signed it."))
DECLINED = Phrase("proposal.declined", _("%(record)s: %(proposal)s. %(user)s has declined it: %(reason)s"))
SECOND_PERSON = own_work("proposed_by")


class Proposable(Record):
    """It holds one proposal at a time, in a `proposal` field whose choices are what can be proposed."""

    proposal: Any
    proposed_by = person(_("proposed by"))
    proposal_reason = long_text(_("reason for the proposal"))
    proposal_details: ClassVar[tuple[str, ...]] = ()
    """Further fields that belong to a proposal, and are emptied with it."""

    class Meta:
        abstract = True

    def also_told_of_proposals(self) -> set[User]:
        return set()

    def propose(self, user: User, proposal: str, reason: str, **details: Any) -> Self:
        """Ask for a second signature, in place of any earlier request, and tell those who can give it."""
        save(self.drop_proposal(), proposal=proposal, proposed_by=user, proposal_reason=reason, **details)
        approvals = (step for step in steps_of(type(self)) if SECOND_PERSON in step.barred)
        self._tell({signer for step in approvals for signer in step.people()}, user, PROPOSED, reason)
        return self

    def answer_proposal(self, user: User, answer: Phrase = SIGNED, reason: str = "") -> Self:
        """Tell whoever proposed it, and drop it. The caller saves."""
        self._tell({self.proposed_by}, user, answer, reason)
        return self.drop_proposal()

    def drop_proposal(self) -> Self:
        """The caller saves."""
        self.proposal = self.proposal_reason = ""
        for name in ("proposed_by", *self.proposal_details):
            setattr(self, name, None)
        return self

    def _tell(self, people: set[User], user: User, news: Phrase, reason: str) -> None:
        what = self.get_proposal_display()  # type: ignore[attr-defined]
        details = {"record": self, "user": user, "proposal": what, "reason": reason}
        notify((people | self.also_told_of_proposals()) - {user}, [(self, news % details)])


@service()
def decline_proposal(user: User, record: Any, *, reason: str) -> Any:
    """Whoever made the proposal can withdraw it this way too."""
    return save(record.answer_proposal(user, DECLINED, reason))


def second_signature(*approvals: Step, who: Roles, queue: Queue) -> list[Step]:
    """Return the signed steps that carry out a proposal, each barred to its proposer, and the step `decline`.

    Their services call `answer_proposal`.
    """
    proposed = MustNot(_("Nothing is proposed."), Q(proposal=""))
    return [
        *(replace(step, barred=[SECOND_PERSON, *step.barred], who=who, queue=queue) for step in approvals),
        Step("decline", _("Decline the proposal"), decline_proposal, ReasonForm, who=who, only_if=[proposed]),
    ]
