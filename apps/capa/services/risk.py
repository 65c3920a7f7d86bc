"""The rating of a case: raising it acts at once, and lowering it takes two people."""

from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import Action, AffectedBatch, Nonconformance, RiskMatrix, TimeLimits
from apps.capa.models.matrix import FACTORS
from apps.capa.models.nonconformance import SERIOUS, severity
from apps.capa.services.batches import hold_batches
from apps.capa.services.changes import change, rewritten
from frame.assignments.due_dates import set_earlier_date
from frame.notifications.outgoing import notify
from frame.phrases import Phrase, outcomes
from frame.records.acting import service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.signing import Proof, sign
from frame.workflow.steps import step_named

Risk = Nonconformance.Risk
LOWERED = _("Lower risk approved")
MEANINGS = outcomes(
    "nonconformance.lowered", LOWERED, [(each, each.label) for each in (Risk.MAJOR, Risk.MINOR)]
)
CRITICAL = Phrase("nonconformance.critical", _("%(case)s is critical: %(title)s"))


def score(risk: str, assessment: str, given: list[int | None]) -> dict[str, Any]:
    """Return what the risk matrix proposes. A person still chooses, and says why if they go lower."""
    if not any(given):
        return {}
    matrix = RiskMatrix.current()
    scores: dict[str, Any] = dict(zip(FACTORS, given, strict=True))
    if missing := [factor for factor in FACTORS if scores[factor] not in dict(matrix.levels(factor))]:
        raise Refused(dict.fromkeys(missing, _("Score all three, or none.")))
    scoring = matrix.scoring(scores)
    if 0 < severity(risk) < severity(scoring["proposed"]) and not assessment.strip():
        message = _("The matrix proposes %(risk)s. Say why the risk is lower.")
        raise Refused({"assessment": message % {"risk": Risk(scoring["proposed"]).label.lower()}})
    return scoring


def rate(
    user: User, case: Nonconformance, risk: str, grounds: dict[str, Any], reason: str, on: date | None
) -> None:
    """Give a locked case this risk, or propose it where it is lower than a major or critical one.

    `grounds` are the `assessment` and the `scoring`. What the matrix makes of the scores is a rating too, or one
    person could note that a patient may be harmed, call that minor and end the case.
    """
    standing, scored = past.standing_risk(case), grounds["scoring"].get("proposed", "")
    if scored in SERIOUS and severity(risk) > 0 and severity(scored) > max(map(severity, (risk, standing))):
        rate(user, case, scored, grounds | {"assessment": case.assessment}, reason, on)
        standing = scored
    if standing in SERIOUS and severity(risk) < severity(standing):
        if risk == Risk.UNDETERMINED:
            message = _("It was rated %(risk)s. That stands until a lower risk is settled.")
            raise Refused({"risk": message % {"risk": Risk(standing).label.lower()}})
        # The first rating keeps its grounds, so that the second signer reads both.
        new = [
            rewritten(case, {"assessment": grounds["assessment"]}).get("assessment"),
            case.in_words("scoring", grounds["scoring"]),
        ]
        case.propose(user, risk, "\n".join(filter(None, [reason, *new])))
        return
    vars(case).update(grounds)
    if risk != case.risk:
        is_raised = severity(risk) > severity(case.risk) > 0
        is_newly_serious = risk in SERIOUS and case.risk not in SERIOUS
        change(case.drop_proposal(), risk=risk)
        if is_raised:
            hasten_actions(user, case, case.actions.all(), on)
        if is_newly_serious:  # These batches were freed from what was then thought to be a small matter.
            latest = {link.batch: link.decision for link in case.affected.select_related("batch")}
            freed = [batch for batch in latest if latest[batch] == AffectedBatch.Decision.NO_IMPACT]
            hold_batches(user, [(case, batch) for batch in freed])
        if risk == Risk.CRITICAL:
            assessors = step_named(Nonconformance, "assess").people().exclude(pk=user.pk)
            notify(assessors, [(case, CRITICAL % {"case": case, "title": case.title})])


def latest_due_date(case: Nonconformance, on: date | None = None) -> date:
    return (on or timezone.localdate()) + timedelta(days=TimeLimits.current().action_days(case.risk))


def hasten_actions(
    user: User, case: Nonconformance, actions: QuerySet[Action], on: date | None = None
) -> None:
    """Bring forward each open action that is due later than the case's risk allows."""
    latest = latest_due_date(case, on)
    for action in actions.filter(status=Action.Status.OPEN, due_on__gt=latest).select_for_update(of=["self"]):
        reason = _("The risk of %(case)s allows no more.") % {"case": case}
        set_earlier_date(user, action, latest, reason)


@service()
def approve_lower_risk(user: User, case: Nonconformance, *, proof: Proof) -> Nonconformance:
    risk, reason = case.proposal, case.proposal_reason
    change(case.answer_proposal(user), risk=risk, assessment=reason, scoring={}, lowered_by=user)
    sign(user, case, MEANINGS[risk], proof, reason)
    return case
