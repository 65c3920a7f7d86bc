from django.db.models import Exists, OuterRef, Q
from django.db.models.fields.json import KeyTransform
from django.utils.translation import gettext_lazy as _

from apps.capa.evidence import EvidenceSource
from apps.capa.models import Nonconformance
from apps.products import trends
from apps.products.models import Characteristic
from apps.products.services.programmes import TESTS_BATCHES
from apps.streams import documents, forms, release, summaries, verification
from apps.streams.fitting.training import suits, training
from apps.streams.imports.kind import OBSERVATION_FILES
from apps.streams.imports.withdrawal import WITHDRAWAL
from apps.streams.models import AffectedBatch, Alarm, Monitor, Stream, Variable, Watch
from apps.streams.services import alarms, monitors, normals, streams, watching
from frame.audit.exceptions import ExceptionKind
from frame.audit.verification import Verification
from frame.health.checks import WaitingWork
from frame.model_versions.steps import register_subject
from frame.model_versions.subjects import SubjectType
from frame.phrases import Phrase
from frame.records.forms import ReasonForm
from frame.records.roles import QUALITY_STAFF, Role
from frame.registry import register
from frame.workflow import queues
from frame.workflow.conditions import Must, MustNot
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps, Workflow

KEEPERS, QA = (Role.ANALYST, Role.QA), (Role.QA,)
OPEN, ACKNOWLEDGED, CLEARED = Alarm.Status.OPEN, Alarm.Status.ACKNOWLEDGED, Alarm.Status.CLEARED
SET_UP = "streams/monitor_set_up.html"
NEXT = _("Next you fit it, and see the alarms that it would have raised. It acts once QA approves it.")

_watches = Watch.objects.filter(monitor=OuterRef("pk"))
IN_USE = Q(Exists(_watches.filter(is_active=True)))
OUT_OF_USE = Q(Exists(_watches), ended_at=None) & ~IN_USE
HAS_FAILED = Q(Exists(_watches.filter(is_active=True).exclude(error="")))
_later_normals = Alarm.objects.filter(
    version=OuterRef("version"), new_normal__place__gt=KeyTransform("place", OuterRef("new_normal"))
)
# A nonconformance that has ended cannot take on what its alarm has found since.
_ENDED = [Nonconformance.Status.CLOSED, Nonconformance.Status.CANCELLED]
LACKS_A_CASE = Q(nonconformance=None) | Q(status=OPEN, nonconformance__status__in=_ENDED)

register(
    Steps(
        Stream,
        Step(
            "add",
            _("Add a stream"),
            streams.create_stream,
            forms.NewStreamForm,
            help=_("An import of observations can add the variables for you."),
            who=KEEPERS,
        ),
        Step(
            "add-monitor",
            _("Set up a monitor"),
            monitors.add_monitor,
            forms.NewMonitorForm,
            help=NEXT,
            who=KEEPERS,
            template=SET_UP,
            primary=lambda stream: bool(stream.count) and not stream.monitors.exists(),
            only_adds=True,
        ),
        Step(
            "edit",
            _("Edit"),
            streams.change_stream,
            forms.StreamForm,
            help=_(
                "The running condition says when the variables' limits apply, and what a batch's figures count."
            ),
            who=KEEPERS,
        ),
        Step(
            "add-variables",
            _("Add variables"),
            streams.add_variables,
            forms.NewVariablesForm,
            who=KEEPERS,
            only_adds=True,
        ),
    ),
    Steps(Variable, Step("edit", _("Edit"), streams.change_variable, forms.VariableForm, who=KEEPERS)),
    Steps(
        Characteristic,
        Step(
            "add-monitor",
            _("Set up a monitor"),
            monitors.add_lab_monitor,
            forms.NewLabMonitorForm,
            help=NEXT,
            who=KEEPERS,
            only_if=[
                MustNot(
                    _("Only numbers can be charted, and this characteristic is a choice."),
                    Q(kind=Characteristic.Kind.CHOICE),
                ),
                TESTS_BATCHES,
            ],
            template=SET_UP,
            only_adds=True,
        ),
    ),
)

register_subject(
    SubjectType(
        Monitor,
        ("monitor",),
        training,
        suits,
        decides=lambda monitor: () if monitor.false_alarm_every is None else ("arl0",),
        settings_in_words=monitors.settings_in_words,
        on_approved=monitors.start_watch,
        on_retired=monitors.stop_watch,
        on_left_without=monitors.tell_of_no_version,
    )
)
register(
    Steps(
        Monitor,
        Step(
            "edit",
            _("Change the set-up"),
            monitors.change_monitor,
            forms.MonitorForm,
            help=_(
                "The version in use stays as it was approved. Fit again to get a candidate with this set-up."
            ),
            who=KEEPERS,
            template=SET_UP,
        ),
        Step(
            "new-baseline",
            _("Fit a new baseline"),
            monitors.fit_new_baseline,
            forms.BaselineForm,
            help=_(
                "For a process that has changed for good, and is acceptable as it now runs. The same method learns "
                "from a new good period. The version in use goes on until QA approves the candidate."
            ),
            who=KEEPERS,
            only_if=[Must(_("No version is in use. Change the set-up, and fit a model."), IN_USE)],
            template=SET_UP,
        ),
        Step(
            "end",
            _("No longer needed"),
            monitors.end_monitor,
            ReasonForm,
            help=_("Batches from now on are released without it. Approving a new version brings it back."),
            who=QA,
            only_if=[Must(_("Only a monitor whose version was taken out of use can be ended."), OUT_OF_USE)],
            signs=Phrase("monitor.ended", _("Monitor no longer needed")),
        ),
    ),
    queues.Watch(
        "idle_monitors",
        _("Monitors that are not judging"),
        OUT_OF_USE | HAS_FAILED,
        is_urgent=True,
        order=15,
        model=Monitor,
        who=QUALITY_STAFF,
    ),
    queues.Watch(
        "uncleared_alarms",
        _("Alarms not yet cleared"),
        ~Q(status=CLEARED),
        order=10,
        model=Alarm,
        who=(Role.AUDITOR,),
    ),
    Workflow(
        Alarm,
        Step(
            "acknowledge",
            _("Acknowledge"),
            alarms.acknowledge_alarm,
            forms.AcknowledgementForm,
            help=_("Its batches cannot be released until QA has cleared it."),
            who=KEEPERS,
            source=[OPEN],
            target=ACKNOWLEDGED,
            prompt=_("Look into it, and say what was found."),
            queue=Queue("open_alarms", _("Open alarms"), is_urgent=True, order=10),
        ),
        Step(
            "raise-nonconformance",
            _("Raise a nonconformance"),
            alarms.raise_nonconformance,
            forms.CaseForm,
            help=_("The batches affected are put on hold."),
            who=KEEPERS,
            source=Alarm.Status.values,
            target={OPEN: ACKNOWLEDGED},
            only_if=[
                Must(
                    lambda alarm: (
                        _("This alarm has already led to %(case)s.") % {"case": alarm.nonconformance}
                    ),
                    LACKS_A_CASE,
                )
            ],
            only_adds=True,
        ),
        Step(
            "clear",
            _("Clear"),
            alarms.clear_alarm,
            ReasonForm,
            help=_(
                "This alarm then no longer blocks the release of its batches. A nonconformance's holds stay."
            ),
            who=QA,
            source=[OPEN, ACKNOWLEDGED],
            target=CLEARED,
            due_if=[Must(_("It has not been looked into yet."), Q(status=ACKNOWLEDGED))],
            signs=alarms.CLEARED,
            prompt=_("Decide whether it stands against its batches, and clear it."),
            queue=Queue("alarms_to_clear", _("Alarms to clear"), order=35),
        ),
        Step(
            "new-normal",
            _("Sign as the new normal"),
            normals.sign_new_normal,
            forms.NewNormalForm,
            help=_(
                "This clears the alarm, and the monitor takes these levels and spreads for granted from now on. "
                "A return to the old level then signals. The variables' limits and a nonconformance's holds stay."
            ),
            who=QA,
            source=Alarm.Status.values,
            target=CLEARED,
            only_if=[
                Must(
                    _("Only a lasting change that is still going on in a stream can become the new normal."),
                    Q(
                        Exists(Alarm.lasting().filter(pk=OuterRef("pk"))),
                        stream__isnull=False,
                        new_normal__isnull=True,
                    ),
                ),
                Must(
                    _("Its version kept no record of the usual levels. Fit a new baseline."),
                    Q(version__settings__has_key="_usual"),
                ),
            ],
            signs=normals.SIGNED,
            template="streams/new_normal.html",
        ),
        Step(
            "withdraw-new-normal",
            _("Withdraw the new normal"),
            normals.withdraw_new_normal,
            ReasonForm,
            help=_(
                "The monitor goes back to the normal before it. The alarm opens again, and stands against "
                "its batches and all that have run since."
            ),
            who=QA,
            source=Alarm.Status.values,
            target=OPEN,
            only_if=[
                Must(
                    _("It is no new normal of a version in use."),
                    Q(new_normal__isnull=False, version__watch__is_active=True),
                ),
                MustNot(_("Withdraw the later new normal first."), Q(Exists(_later_normals))),
            ],
            signs=normals.WITHDRAWN,
        ),
        open=[OPEN, ACKNOWLEDGED],
        stages=Alarm.Status.values,
        automatic=[(ACKNOWLEDGED, OPEN), (CLEARED, OPEN)],
    ),
)
register(trends.NewValues(watching.wake_lab_monitors), release.NO_ALARM, summaries.BatchFigures())
register(
    *documents.SECTIONS,
    OBSERVATION_FILES,
    EvidenceSource("stream", Stream, summaries.evidence),
    Verification(verification.changed_observations),
    WaitingWork("monitoring", _("Observations to judge"), watching.waiting_watches, "since"),
)
register(*WITHDRAWAL)
register(
    ExceptionKind(
        "alarm.cleared",
        _("Alarm cleared"),
        AffectedBatch,
        Q(new__is_cleared=True),
        about=["alarm__kind", "alarm__stream__name", "alarm__monitor__name", "alarm__started_at"],
    )
)
