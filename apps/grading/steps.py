from django.utils.translation import gettext_lazy as _

from apps.grading import forms
from apps.grading.models import ChecklistDesign, Grade, GradingSetup
from apps.grading.services import checklists, queueing, responses, setups
from apps.grading.training import training
from apps.inspections.models import InspectionCard
from apps.inspections.worksheets.storing import after_judging
from apps.products.services.batches import after_changing
from frame.model_versions.models import ModelVersion
from frame.model_versions.steps import register_subject
from frame.model_versions.subjects import SubjectType
from frame.records.workflow import Step, register

after_judging.append(queueing.follow_results)
after_changing.append(queueing.follow_batch)
register_subject(
    SubjectType(GradingSetup, ("classifier", "selector"), training, on_approved=queueing.start_grading)
)

register(
    GradingSetup,
    Step("add", _("Set up grading"), setups.create_setup, forms.NewSetupForm, template="grading/setup.html"),
    Step(
        "edit",
        _("Edit"),
        setups.change_setup,
        forms.ChangeSetupForm,
        help=_("This changes what later fits learn from. The model in use stays as it was approved."),
        template="grading/setup.html",
    ),
    Step(
        "grade-again",
        _("Grade again"),
        queueing.grade_again,
        help=_("Goes over every complete card. Only one whose inputs have changed gets a new grade."),
        when=lambda setup, user: ModelVersion.in_use(setup) is not None,
        only_adds=True,
    ),
)
register(
    ModelVersion,
    Step(
        "fit-classifier",
        _("Fit a classifier on these inputs"),
        setups.fit_on_selection,
        forms.SelectionForm,
        in_panel=True,
        only_adds=True,
    ),
)
register(
    InspectionCard,
    Step(
        "grade",
        _("Give a grade"),
        responses.give_grade,
        forms.ReviewerGradeForm,
        help=_(
            "Your own judgement of this card, which a grading model can learn from. It changes no verdict."
        ),
        only_adds=True,
    ),
    Step(
        "score",
        _("Score as a checklist"),
        checklists.score_card,
        forms.CardScoreForm,
        help=_(
            "The card's choices that have passing answers are the checks. They fill the design's levels in "
            "the order of the specification. The score changes no verdict."
        ),
        when=lambda card, user: (
            card.is_complete and ChecklistDesign.objects.exists() and checklists.checks_of(card).count() > 1
        ),
        only_adds=True,
    ),
)
register(
    Grade,
    Step(
        "respond",
        _("Record what was done"),
        responses.respond_to_grade,
        forms.ResponseForm,
        help=_("This is a record only: it places no hold and changes no verdict."),
        when=lambda grade, user: (
            grade.is_current and grade.standing == Grade.Standing.POOR and not grade.response
        ),
        primary=True,
    ),
)
register(
    ChecklistDesign,
    Step("add", _("Design a card"), checklists.create_design, forms.DesignForm),
    Step("score", _("Score a card"), checklists.score_checklist, forms.ScoreForm, primary=True),
    Step(
        "edit",
        _("Try other numbers"),
        checklists.change_design,
        forms.DesignForm,
        when=lambda design, user: not design.scores.exists(),
    ),
)
