from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.grading import documents, forms
from apps.grading.models import ChecklistDesign, ChecklistScore, Grade, GradingJob, GradingSetup
from apps.grading.services import checklists, queueing, responses, setups
from apps.grading.training import training
from apps.inspections.models import InspectionCard
from apps.inspections.worksheets.storing import CardsJudged
from apps.products.services.batches import BatchChanged
from frame.audit.exceptions import ExceptionKind
from frame.health.checks import WaitingWork
from frame.model_versions.models import ModelVersion
from frame.model_versions.steps import MODELLERS, register_subject
from frame.model_versions.subjects import SubjectType
from frame.records.forms import ReasonForm
from frame.records.roles import Role
from frame.registry import register
from frame.workflow.conditions import Check, Must, MustNot
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps, Workflow

QA, Score = (Role.QA,), ChecklistScore.Status
IS_STUDY = Q(record_table=GradingSetup._meta.db_table, kind=ModelVersion.Kind.SELECTOR, state__isnull=False)
IS_CURRENT = Must(_("The card has changed, or has a newer prediction. Open the card."), Q(is_current=True))

register(
    CardsJudged(queueing.follow_results),
    CardsJudged(checklists.score_again),
    BatchChanged(queueing.follow_batch),
    *documents.SECTIONS,
    WaitingWork("grading", _("Predictions to make"), GradingJob.undone, "requested_at"),
)
register_subject(
    SubjectType(GradingSetup, ("classifier", "selector"), training, on_approved=queueing.start_grading)
)

OF_A_BATCH = Must(_("Only the card of a batch is rated or scored."), Q(sample=None))

register(
    Steps(
        GradingSetup,
        Step(
            "add",
            _("Set up a prediction"),
            setups.create_setup,
            forms.NewSetupForm,
            who=MODELLERS,
            template="grading/setup.html",
        ),
        Step(
            "edit",
            _("Edit"),
            setups.change_setup,
            forms.ChangeSetupForm,
            help=_("This changes what later fits learn from. The model in use stays as it was approved."),
            who=MODELLERS,
            template="grading/setup.html",
        ),
        Step(
            "grade-again",
            _("Predict again"),
            queueing.grade_again,
            help=_(
                "Goes over every complete card. Only one whose inputs have changed gets a new prediction."
            ),
            who=MODELLERS,
            only_if=[
                Must(
                    _("No model is approved, so there is nothing to predict with."),
                    Q(queueing.has_version(status=ModelVersion.Status.APPROVED)),
                )
            ],
            only_adds=True,
        ),
    ),
    Steps(
        ModelVersion,
        Step(
            "fit-classifier",
            _("Fit a classifier on these inputs"),
            setups.fit_on_selection,
            forms.SelectionForm,
            who=MODELLERS,
            only_if=[Must(_("This is not a selector's result, or it was discarded."), IS_STUDY)],
            in_panel=True,
            only_adds=True,
        ),
    ),
    Steps(
        InspectionCard,
        Step(
            "grade",
            _("Rate this card"),
            responses.give_grade,
            forms.ReviewerGradeForm,
            help=_("Your own judgement of this card, which a model can learn from. It changes no verdict."),
            who=MODELLERS,
            only_if=[OF_A_BATCH],
            only_adds=True,
        ),
        Step(
            "score",
            _("Score as a checklist"),
            checklists.score_card,
            forms.CardScoreForm,
            help=_(
                "The card's choices that have passing answers are the checks. They fill the design's levels in "
                "the order of the specification. The score follows corrections, and changes no verdict."
            ),
            who=MODELLERS,
            only_if=[
                OF_A_BATCH,
                Must(_("This card is not complete yet."), Q(is_complete=True)),
                Must(_("There is no card design yet."), Q(Exists(ChecklistDesign.objects.all()))),
                Check(
                    _("This card has no checks to score."),
                    lambda card, user: checklists.checks_of(card).count() > 1,
                ),
            ],
            only_adds=True,
        ),
    ),
    Steps(
        Grade,
        Step(
            "respond",
            _("Record what was done"),
            responses.respond_to_grade,
            forms.ResponseForm,
            help=_("This is a record only: it places no hold and changes no verdict."),
            who=QA,
            only_if=[
                IS_CURRENT,
                Must(_("Only a poor prediction needs an answer."), Q(standing=Grade.Standing.POOR)),
                Must(
                    lambda grade: (
                        _("%(user)s has already recorded what was done.") % {"user": grade.responded_by}
                    ),
                    Q(response=""),
                ),
            ],
            primary=True,
            queue=Queue("poor_grades", _("Poor predictions to answer"), Q(awaits_qa=True), order=60),
        ),
        Step(
            "take-back",
            _("Take the answer back"),
            responses.take_back_response,
            ReasonForm,
            help=_("The prediction waits for QA again. The answer stays on its timeline."),
            who=QA,
            only_if=[IS_CURRENT, MustNot(_("Nothing has been recorded yet."), Q(response=""))],
        ),
    ),
    Steps(
        ChecklistDesign,
        Step("add", _("Design a card"), checklists.create_design, forms.DesignForm, who=MODELLERS),
        Step(
            "score",
            _("Score a card"),
            checklists.score_checklist,
            forms.ScoreForm,
            who=MODELLERS,
            primary=True,
        ),
        Step(
            "edit",
            _("Try other numbers"),
            checklists.change_design,
            forms.DesignForm,
            who=MODELLERS,
            only_if=[
                MustNot(
                    _("Cards have been scored with this design, so it stays as it is. Make a new one."),
                    Q(Exists(ChecklistScore.objects.filter(design=OuterRef("pk")))),
                )
            ],
        ),
    ),
    Workflow(
        ChecklistScore,
        Step(
            "correct",
            _("Correct"),
            checklists.correct_score,
            forms.ScoreCorrectionForm,
            help=_("A new score takes its place, and this one stays visible."),
            who=MODELLERS,
            source=[Score.CURRENT],
            target=Score.REPLACED,
            only_if=[Must(_("It follows its card. Correct the result there."), Q(card=None))],
        ),
        Step(
            "withdraw",
            _("Withdraw"),
            checklists.withdraw_score,
            ReasonForm,
            help=_("For a score that should not have been made, such as one with the wrong design."),
            who=MODELLERS,
            source=[Score.CURRENT, Score.OUTDATED],
            target=Score.WITHDRAWN,
        ),
        open=[],
        automatic=[(Score.CURRENT, Score.OUTDATED), (Score.OUTDATED, Score.REPLACED)],
    ),
)
register(
    ExceptionKind(
        "checklist.corrected",
        _("Checklist corrected"),
        ChecklistScore,
        Q(new__replaces_id__gt=0, new__card_id=None),
        "INSERT",
        ["design__name"],
        ["item", "score", "passes"],
    ),
    ExceptionKind(
        "checklist.withdrawn",
        _("Checklist withdrawn"),
        ChecklistScore,
        Q(new__status=Score.WITHDRAWN),
        about=["design__name", "score"],
    ),
)
