from django.utils.translation import gettext_lazy as _

from apps.products.models import Characteristic
from apps.streams import forms, release, summaries  # noqa: F401  # The last two fill registries.
from apps.streams.fitting.training import suits, training
from apps.streams.models import Alarm, Monitor, Stream, Variable
from apps.streams.services import alarms, monitors, streams
from frame.model_versions.models import ModelVersion
from frame.model_versions.steps import register_subject
from frame.model_versions.subjects import SubjectType
from frame.records.forms import ReasonForm
from frame.records.workflow import Step, register

SET_UP = "streams/monitor_set_up.html"
NEXT = _("Next you fit it, and see the alarms that it would have raised. It acts once QA approves it.")

register(
    Stream,
    Step(
        "add",
        _("Add a stream"),
        streams.create_stream,
        forms.NewStreamForm,
        help=_("An import of observations can add the variables for you."),
    ),
    Step(
        "add-monitor",
        _("Set up a monitor"),
        monitors.add_monitor,
        forms.NewMonitorForm,
        help=NEXT,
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
    ),
    Step("add-variables", _("Add variables"), streams.add_variables, forms.NewVariablesForm, only_adds=True),
)
register(Variable, Step("edit", _("Edit"), streams.change_variable, forms.VariableForm))
register(
    Characteristic,
    Step(
        "add-monitor",
        _("Set up a monitor"),
        monitors.add_lab_monitor,
        forms.NewLabMonitorForm,
        help=NEXT,
        when=lambda test, user: test.kind != Characteristic.Kind.CHOICE,
        template=SET_UP,
        only_adds=True,
    ),
)
register_subject(
    SubjectType(
        Monitor,
        ("monitor",),
        training,
        suits,
        decides=lambda monitor: () if monitor.false_alarm_every is None else ("arl0",),
        on_approved=monitors.start_watch,
        on_retired=monitors.stop_watch,
        on_left_without=monitors.tell_of_no_version,
    )
)
register(
    Monitor,
    Step(
        "edit",
        _("Change the set-up"),
        monitors.change_monitor,
        forms.MonitorForm,
        help=_("The version in use stays as it was approved. Fit again to get a candidate with this set-up."),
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
        when=lambda monitor, user: ModelVersion.in_use(monitor) is not None,
        template=SET_UP,
    ),
    Step(
        "end",
        _("No longer needed"),
        monitors.end_monitor,
        ReasonForm,
        help=_("Batches from now on are released without it. Approving a new version brings it back."),
        signs=monitors.ENDED,
        when=lambda monitor, user: monitor.is_out_of_use,
    ),
)
register(
    Alarm,
    Step(
        "acknowledge",
        _("Acknowledge"),
        alarms.acknowledge_alarm,
        forms.AcknowledgementForm,
        help=_("Its batches cannot be released until QA has cleared it."),
        when=lambda alarm, user: alarm.status == Alarm.Status.OPEN,
        primary=True,
    ),
    Step(
        "raise-nonconformance",
        _("Raise a nonconformance"),
        alarms.raise_nonconformance,
        forms.CaseForm,
        help=_("The batches affected are put on hold."),
        when=lambda alarm, user: alarms.lacks_a_case(alarm),
        only_adds=True,
    ),
    Step(
        "clear",
        _("Clear"),
        alarms.clear_alarm,
        ReasonForm,
        help=_("This alarm then no longer blocks the release of its batches. A nonconformance's holds stay."),
        signs=alarms.CLEARED,
        when=lambda alarm, user: alarm.status != Alarm.Status.CLEARED,
    ),
)
