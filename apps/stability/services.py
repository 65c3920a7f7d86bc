"""Writing protocols, running studies and signing reports."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.stability import documents
from apps.stability.evaluation import evaluate, series_of
from apps.stability.models import Condition, Drafted, Protocol, Pull, Report, Study, spelt_plainly
from apps.stability.samples import new_sample
from apps.stability.trending import check_trends
from qms import sdk

PROTOCOLS = sdk.Series("STP", _("Stability protocols"))
STUDIES = sdk.Series("STB", _("Stability studies"))
REPORTS = sdk.Series("STR", _("Stability reports"))
APPROVED = sdk.Phrase("stability_report.approved", _("Stability report approved"))
PLANNED, PULLED, MISSED, DROPPED, EARLIER = Pull.Status


def _work_on(user: sdk.User, draft: Protocol | Report) -> None:
    draft.add_author(user, list(sdk.step_named(type(draft), "approve").people()))


@sdk.service()
def draft_protocol(
    user: sdk.User, *, product: sdk.Product, programme: sdk.Product | None = None, **values: Any
) -> Protocol:
    programme = programme or sdk.programme_from(user, product, "STAB", _("stability"))
    protocol = sdk.save(Protocol(number=PROTOCOLS.next()), product=product, programme=programme, **values)
    _work_on(user, protocol)
    return protocol


@sdk.service()
def edit_draft(user: sdk.User, draft: Protocol | Report, **values: Any) -> Any:
    _work_on(user, draft)
    return sdk.save(draft, **values)


@sdk.service()
def add_condition(
    user: sdk.User, protocol: Protocol, *, name: str, months: list[float], **values: Any
) -> Protocol:
    _work_on(user, protocol)
    line = Condition(protocol=protocol, name=name, months=sorted(set(months)), **values)
    for other in protocol.conditions.all():
        if spelt_plainly(other.name) == spelt_plainly(name):
            line.name = other.name
            if other.storage != line.storage:
                raise sdk.Refused(
                    {"storage": _("The protocol has this condition with another kind of storage.")}
                )
            if set(other.months) & set(months):
                raise sdk.Refused(
                    {"months": _("This condition already has: %(months)s.") % {"months": other.time_points}}
                )
    sdk.save(line)
    return protocol


@sdk.service()
def remove_condition(user: sdk.User, condition: Condition) -> Protocol:
    _work_on(user, condition.protocol)
    condition.delete()
    return condition.protocol


@sdk.service()
def start_study(
    user: sdk.User,
    protocol: Protocol,
    *,
    batch: sdk.Batch,
    pack: str,
    started_on: date,
    source_system: str = "",
) -> Study:
    """Of a study from another system, the pulls whose windows have closed wait for nobody."""
    if batch.product_id != protocol.product_id:
        raise sdk.Refused({"batch": _("This protocol is for %(product)s.") % {"product": protocol.product}})
    _check_start(batch, started_on)
    packs = {
        spelt_plainly(each): each
        for each in protocol.studies.order_by().values_list("pack", flat=True).distinct()
    }
    study = sdk.save(
        Study(number=STUDIES.next(), protocol=protocol, batch=batch, source_system=source_system),
        pack=packs.get(spelt_plainly(pack), pack),
        started_on=started_on,
    )
    pulls = [
        Pull(study=study, condition=line, months=months).schedule()
        for line in protocol.conditions.all()
        for months in line.months
    ]
    for pull in pulls:
        pull.status = EARLIER if source_system and pull.closes_on < timezone.localdate() else PLANNED
    Pull.objects.bulk_create(pulls)
    return study


def _check_start(batch: sdk.Batch, day: date) -> None:
    if not max(batch.manufactured_on or date.min, date(1970, 1, 1)) <= day <= timezone.localdate():
        raise sdk.Refused({"started_on": _("Storage begins after the batch is made, and not in the future.")})


@sdk.service()
def correct_start(user: sdk.User, study: Study, *, started_on: date, reason: str) -> Study:
    _check_start(study.batch, started_on)
    sdk.save(study, started_on=started_on)
    pulls = [pull.schedule() for pull in study.pulls.select_related("condition")]
    Pull.objects.bulk_update(pulls, ["opens_on", "due_on", "closes_on"])
    study.pulls.filter(status__in=[MISSED, EARLIER], closes_on__gte=timezone.localdate()).update(
        status=PLANNED
    )
    check_trends(pulls)
    return study


@sdk.service()
def add_time_point(
    user: sdk.User, study: Study, *, condition: Condition, months: float, reason: str
) -> Study:
    if study.pulls.filter(condition__name=condition.name, months=months).exists():
        raise sdk.Refused({"months": _("The study has this time point already.")})
    sdk.save(Pull(study=study, condition=condition, months=months).schedule())
    return study


def _drop(study: Study, statuses: Sequence[str]) -> Study:
    study.pulls.filter(status__in=statuses).update(status=DROPPED)
    return study


@sdk.service()
def stop_study(user: sdk.User, study: Study, *, reason: str) -> Study:
    return _drop(study, [PLANNED])


@sdk.service()
def cancel_study(user: sdk.User, study: Study, *, reason: str) -> Study:
    return _drop(study, [PLANNED, MISSED, EARLIER])


@sdk.service()
def resume_study(user: sdk.User, study: Study, *, reason: str) -> Study:
    study.pulls.filter(status=DROPPED).update(status=PLANNED)
    return study


@sdk.service()
def record_pull(user: sdk.User, pull: Pull, *, taken_at: datetime, reason: str = "") -> sdk.Sample:
    day = timezone.localdate(taken_at)
    if not (reason.strip() or pull.opens_on <= day <= pull.closes_on):
        raise sdk.Refused(
            {
                "reason": _(
                    "Its window is %(opens_on)s to %(closes_on)s. Say why it was pulled outside that."
                )
                % vars(pull)
            }
        )
    sample = sdk.register_sample(new_sample(pull, taken_at))
    sdk.save(pull, sample=sample, status=PULLED, is_timed=True)
    return sample


@sdk.service()
def draft_report(user: sdk.User, protocol: Protocol, **values: Any) -> Report:
    report = sdk.save(Report(number=REPORTS.next(), protocol=protocol), **values)
    _work_on(user, report)
    return report


@sdk.service()
def approve_report(user: sdk.User, report: Report, *, proof: sdk.Proof) -> Report:
    series = series_of(report.protocol)
    sdk.save(report, status=Drafted.APPROVED, estimates=[each.row() for each in evaluate(series)])
    printing = sdk.numbered(documents.REPORT, user)
    sdk.sign(user, report, APPROVED, proof, printing.number)
    sdk.issue(documents.REPORT, report, printing, documents.written(report, series))
    return report


@sdk.service()
def withdraw_report(user: sdk.User, report: Report, *, reason: str) -> Report:
    sdk.flag(documents.REPORT, [(report, reason)])
    return report
