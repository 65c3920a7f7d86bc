"""The steps of an OOS investigation."""

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models.nonconformance import STAGES
from apps.inspections import forms
from apps.inspections.authorship import none_by
from apps.inspections.models import Addendum, LabInvestigation, Result, Verdict
from apps.inspections.services import investigations as services
from frame.assignments.declaring import Assignments
from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.models import User
from frame.records.roles import Role
from frame.site.kept_rows import Kept
from frame.workflow.conditions import OWN_WORK, Check, Finds, Must, MustNot, Sifted, own_work
from frame.workflow.queues import Group, Queue, Watch
from frame.workflow.steps import Step, step_named
from frame.workflow.workflows import Workflow

Status, OPEN = LabInvestigation.Status, LabInvestigation.OPEN
PHASE_1, PHASE_2 = OPEN
QA, LABORATORY = (Role.QA,), (Role.ANALYST, Role.QA)
TO_DECIDE = Queue("oos_to_decide", _("OOS investigations to decide"), order=20)

OF_ITS_TEST = Result.objects.filter(card=OuterRef("card"), characteristic=OuterRef("characteristic"))
LATER_CAUSES = Addendum.objects.filter(investigation=OuterRef("pk")).exclude(laboratory_cause="")
HAS_A_LATER_CAUSE = Q(Exists(LATER_CAUSES))
WAS_CORRECTED = Q(
    Exists(
        OF_ITS_TEST.filter(determination=OuterRef("determination"), corrects__isnull=False).exclude(
            verdict=Verdict.FAIL
        )
    )
)


def _is_mistyped(investigation: LabInvestigation) -> bool:
    return not any(services.against_a_typing_mistake(investigation))


def _not_mistyped(user: User) -> Q:
    corrected = Kept(None, lambda _none: LabInvestigation.objects.filter(WAS_CORRECTED, status__in=OPEN))
    return ~Q(pk__in=[each.pk for each in corrected if _is_mistyped(each)])


def _for_the_laboratory(user: User) -> Q:
    """QA may write the checks, at the cost of a signer, so they are asked for only their own."""
    signs_only = step_named(LabInvestigation, "begin-phase-two").admits(user) and not user.has_role(
        Role.ANALYST
    )
    return Q(owner=user) if signs_only else Q()


def _awaits_retests(user: User) -> Q:
    planned = Kept(
        None, lambda _none: LabInvestigation.objects.filter(status=PHASE_2, retests_planned__isnull=False)
    )
    return Q(pk__in=[each.pk for each in planned if any(services.awaited_retests(each))])


def _none_of_its_results(user: User) -> Q:
    """A calculated result is also the work of whoever measured its inputs, which only its formula names."""
    calculated = Kept(
        None, lambda _none: LabInvestigation.objects.filter(status__in=OPEN).exclude(limit__formula="")
    )
    return none_by(user, OF_ITS_TEST) & ~Q(
        pk__in=[each.pk for each in calculated if user in services.analysts_of(each)]
    )


NOT_ITS_ANALYST = Sifted(
    Check(OWN_WORK, lambda investigation, user: user not in services.analysts_of(investigation)),
    _none_of_its_results,
)
NOT_ITS_WRITER = [
    own_work("authors", "investigator"),
    MustNot(OWN_WORK, lambda user: Q(Exists(LATER_CAUSES.filter(author=user)))),
]
NOT_MISTYPED = Sifted(Check("", lambda investigation, user: not _is_mistyped(investigation)), _not_mistyped)

INVESTIGATIONS = [
    Workflow(
        LabInvestigation,
        Step(
            "record-findings",
            _("Record the laboratory checks"),
            services.record_findings,
            forms.FindingsForm,
            who=LABORATORY,
            source=[PHASE_1],
            barred=[Check(services.LAST_SIGNER, lambda each, user: not services.is_last_signer(each, user))],
            due_if=[Must("", Q(findings="")), NOT_MISTYPED],
            prompt=_("Record the laboratory checks, or correct a mistyped value for QA to accept."),
            queue=Queue(
                "oos_to_check", _("OOS results to check"), _for_the_laboratory, is_urgent=True, order=10
            ),
        ),
        Step(
            "accept-typing-mistake",
            _("Accept as a typing mistake"),
            services.accept_typing_mistake,
            forms.TypingMistakeForm,
            help=_(
                "If nothing else failed on the card, this also lifts the hold and closes the nonconformance."
            ),
            who=QA,
            source=OPEN,
            target=Status.INVALIDATED,
            only_if=[Sifted(Finds(services.against_a_typing_mistake), lambda user: ~_not_mistyped(user))],
            barred=[NOT_ITS_ANALYST],
            signs=services.MISTYPED,
            prompt=_("Check the corrected value against its source, and accept the typing mistake."),
            queue=TO_DECIDE,
        ),
        Step(
            "invalidate",
            _("Invalidate"),
            services.invalidate_result,
            forms.InvalidationForm,
            help=_(
                "Every value of the determination is set aside, and stays visible. The test must then be repeated."
            ),
            who=QA,
            source=OPEN,
            target=Status.INVALIDATED,
            only_if=[
                Must(
                    _("Only a documented laboratory cause invalidates a result. Record it first."),
                    ~Q(laboratory_cause="") | HAS_A_LATER_CAUSE,
                )
            ],
            barred=[NOT_ITS_ANALYST, *NOT_ITS_WRITER],
            due_if=[Must("", Q(status=PHASE_1) | HAS_A_LATER_CAUSE)],
            signs=services.INVALIDATED,
            prompt=_("Decide whether the laboratory cause invalidates the result."),
            queue=TO_DECIDE,
        ),
        Step(
            "begin-phase-two",
            _("Begin Phase II"),
            services.begin_phase_two,
            forms.PhaseTwoForm,
            help=_(
                "The checks are then locked. Production is investigated in the nonconformance, and retests here."
            ),
            who=QA,
            source=[PHASE_1],
            target=PHASE_2,
            only_if=[
                MustNot(_("Record the laboratory checks first. Phase I cannot be skipped."), Q(findings=""))
            ],
            barred=[NOT_ITS_ANALYST, *NOT_ITS_WRITER],
            due_if=[Must("", Q(laboratory_cause="")), NOT_MISTYPED],
            signs=Phrase("oos.phase_two", _("No laboratory cause found: Phase II begins")),
            prompt=_("Begin Phase II: no laboratory cause was found."),
            queue=TO_DECIDE,
        ),
        Step(
            "plan-retests",
            _("Plan the retests"),
            services.plan_retests,
            forms.RetestPlanForm,
            help=_("A result that came before this plan does not count as one of its retests."),
            who=QA,
            source=[PHASE_2],
            only_if=[Finds(services.earlier_plans)],
            barred=[NOT_ITS_ANALYST],
            signs=services.PLANNED,
            prompt=_("Plan the retests, unless the failure is confirmed without any."),
        ),
        Step(
            "conclude",
            _("Conclude"),
            services.conclude,
            forms.ConclusionForm,
            help=_(
                "A confirmed failure of an incoming or release test bars release for good. "
                "An inconclusive one bars it unless planned retests all passed."
            ),
            who=QA,
            source=[PHASE_2],
            target=[Status.CONFIRMED, Status.INCONCLUSIVE],
            barred=[NOT_ITS_ANALYST],
            due_if=[Sifted(Finds(services.awaited_retests), lambda user: ~_awaits_retests(user))],
            signs=services.CONCLUDED,
            prompt=_("Conclude it as confirmed or inconclusive."),
            queue=TO_DECIDE,
        ),
        Step(
            "add-addendum",
            _("Add an addendum"),
            services.add_addendum,
            forms.AddendumForm,
            help=_("The checks that Phase II was signed on stay as they are."),
            who=LABORATORY,
            source=[PHASE_2],
        ),
        Step(
            "reopen",
            _("Reopen"),
            services.reopen,
            ReasonForm,
            help=_("It goes back to Phase II, and the batch is held again."),
            who=QA,
            source=[Status.INCONCLUSIVE],
            target=PHASE_2,
            only_if=[
                Check(
                    _("A later investigation has taken its place."),
                    lambda each, user: services.situation_of(each)[2].investigation == each,
                )
            ],
            barred=[NOT_ITS_ANALYST],
            needs=[Must(_("Reopen its nonconformance first."), Q(nonconformance__status__in=STAGES))],
            signs=Phrase("oos.reopened", _("OOS investigation reopened")),
        ),
        open=OPEN,
        # A retest that failed is confirmed with the failure that it repeats.
        automatic=[(PHASE_1, Status.CONFIRMED)],
        also_needed=[Finds(services.awaited_retests)],
    ),
    Assignments(
        LabInvestigation,
        "record-findings",
        to_reassign=Queue("oos_to_reassign", _("OOS investigations to reassign"), order=80),
        overdue=Queue("overdue_oos", _("Overdue OOS investigations")),
    ),
    Watch(
        "retests_to_enter",
        _("Retests to enter"),
        where=_awaits_retests,
        model=LabInvestigation,
        who=(Role.ANALYST,),
        shown_under=Group.DO,
    ),
]
