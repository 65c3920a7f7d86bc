"""What a nonconformance's steps require. Each gives a refusal, a line of "Needed next" and a queue's filter."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Hypothesis, Nonconformance
from apps.capa.models.nonconformance import SERIOUS
from apps.capa.rules import has_rules, rules_for
from apps.capa.services.signers import is_independent
from frame.assignments.models import Extension
from frame.records.models import User
from frame.records.roles import Role
from frame.records.subqueries import has_any
from frame.workflow.conditions import Check, Condition, Findings, Finds, Must, MustNot, NoneOf, Obstacle

Status, Risk, QA = Nonconformance.Status, Nonconformance.Risk, Role.QA.label
OOS = Q(origin=Nonconformance.Origin.OUT_OF_SPECIFICATION)
MINOR = Q(status=Status.ASSESSED, risk=Risk.MINOR) & ~OOS
OWN_WORK = _("You cannot approve your own work. A second person must sign.")

_causes = Nonconformance.root_causes.through.objects.filter(nonconformance=OuterRef("pk"))
_blames_a_person = Q(Exists(_causes.filter(listentry__is_human_error=True)))
_GAPS = {
    _("Name at least one root cause."): ~has_any(_causes),
    _("Record the evidence."): ~Q(evidence__regex=r"\S"),
    _("Record the effect on other batches."): ~Q(other_batches__regex=r"\S"),
    _("Human error needs a note on why process and system causes were ruled out."): (
        _blames_a_person & ~Q(human_error_note__regex=r"\S")
    ),
}
HAS_GAPS = Q(*_GAPS.values(), _connector=Q.OR)
INVESTIGATED = [MustNot(text, gap) for text, gap in _GAPS.items()]
HYPOTHESES_EXAMINED = NoneOf(
    _("Confirm the hypothesis, or rule it out."),
    lambda: Hypothesis.objects.filter(outcome=Hypothesis.Outcome.OPEN),
    "nonconformance",
)
HAS_AN_OPEN_HYPOTHESIS = Q(Exists(HYPOTHESES_EXAMINED.rows().filter(nonconformance=OuterRef("pk"))))
CONCLUDED_WITH_GAPS = Q(~Q(source_system="") | _blames_a_person, HAS_GAPS, status=Status.ACTIONS)
"""A case that was concluded here had none. It gains one only if its cause is later listed as human error."""
STILL_INVESTIGATED = [MustNot(text, Q(status=Status.ACTIONS) & gap) for text, gap in _GAPS.items()]
"""An imported case may have been concluded without them."""

UNSETTLED = Q(category=None) | Q(risk__in=["", Risk.UNDETERMINED])
LOWERED_ALONE = Q(lowered_by=None) & (
    (~Q(risk=Risk.CRITICAL) & past.was_rated(Risk.CRITICAL))
    | (~Q(risk__in=SERIOUS) & past.was_rated(Risk.MAJOR))
)
ASSESSED = [
    Must(_("A proposal awaits its second signature."), Q(proposal=""), QA),
    MustNot(_("Settle the category and the risk."), UNSETTLED, QA),
    MustNot(_("One person lowered the risk. Assess it again, so that a second can sign."), LOWERED_ALONE, QA),
]

LOOSE_ENDS: list[Condition] = [
    Finds(lambda case: rules_for(case).open_matters(case), has_rules),
    NoneOf(_("Decide on the batch: no impact, or reject."), AffectedBatch.waiting, "nonconformance", QA),
    NoneOf(
        lambda action: _("Complete the action “%(type)s”.") % {"type": action.type},
        lambda: Action.still_open().select_related("type", "owner"),
        "nonconformances",
        lambda action: action.owner or QA,
    ),
]
"""What keeps a case from ending in any way."""
_others = Nonconformance.objects.filter(actions=OuterRef("pk"), ended_on=None).exclude(
    pk=OuterRef(OuterRef("pk"))
)
LEAVES_NOTHING_BEHIND = [
    MustNot(
        _("Complete or cancel its actions first."),
        Q(Exists(Action.still_open().filter(~Exists(_others), nonconformances=OuterRef("pk")))),
    ),
    MustNot(
        _("Decide its batches first."),
        Q(Exists(AffectedBatch.waiting().filter(nonconformance=OuterRef("pk"))), duplicate_of=None),
    ),
]
"""For a proposed cancellation. A shared action goes on in its other case, and a duplicate's batch in the original."""
VERDICTS_GIVEN = NoneOf(
    _("Sign whether the action was effective."),
    lambda: EffectivenessCheck.objects.filter(status=EffectivenessCheck.Status.DUE),
    "action__nonconformances",
    QA,
)

EXTENSIONS_DECIDED = Finds(
    lambda case: [
        Obstacle(_("Approve or decline the extension."), extension, QA)
        for extension in Extension.waiting(Action).filter(record_id__in=case.actions.values("pk"))
    ]
)

SECOND_PERSON = [
    MustNot(
        OWN_WORK,
        lambda user: Q(Exists(past.changes_to_investigation(OuterRef("pk")).filter(actor=user.username))),
    ),
    Check(OWN_WORK, is_independent, lambda user: has_rules(user) | Q(reported_by=user)),
]


def loose_ends(case: Any, user: User) -> list[Obstacle]:
    return Findings(case, user, LOOSE_ENDS).obstacles(LOOSE_ENDS)
