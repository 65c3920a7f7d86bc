"""Warning of a result that passes and is out of trend."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal, InvalidOperation

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from apps.stability.models import Pull, Storage, Study, TrendWarning
from apps.stability.series import Series, read_series
from qms import sdk

EARLIER_BATCHES = 10
WARNED = sdk.Phrase("stability.warned", _("Stability of %(batch)s, %(test)s: %(finding)s"))


def check_trends(pulls: Collection[Pull]) -> None:
    """Check the live results of these pulls, and the later ones of their studies. Call it inside a service."""
    since: dict[int, float] = {}
    for pull in pulls:
        since[pull.study_id] = min(since.get(pull.study_id, pull.months), pull.months)
    locked = Study.objects.filter(pk__in=since).order_by("pk").select_for_update(no_key=True)
    studies = Study.standing().filter(pk__in=_with_those_before(list(locked)))
    found = {}
    earlier: dict[object, list[list[tuple[float, float]]]] = defaultdict(list)
    for series in read_series(studies.select_related("protocol", "batch__product")):
        others = earlier[series.subject]
        for index, value in enumerate(series.values if series.study.pk in since else ()):
            is_new = value.pull.months >= since[series.study.pk] and not value.pull.sample.is_history  # type: ignore[union-attr]
            own = Series(series.study, series.condition, series.code, series.values[: index + 1])
            if (
                is_new
                and value.verdict == "pass"
                and value.number is not None
                and (text := " ".join(findings(own, others[-EARLIER_BATCHES:])))
            ):
                basis = "; ".join(f"{each.months:.4g}: {each.text}" for each in own.values)
                test = value.limit.characteristic
                found[value.pull.pk, test.pk, basis] = TrendWarning(
                    pull=value.pull, characteristic=test, text=text, basis=basis
                )
        others.append(series.pairs)
    known = TrendWarning.objects.filter(pull__study__in=since).exclude(status=TrendWarning.Status.LAPSED)
    lapsed = [
        warning.pk
        for warning in known.select_related("pull")
        if not found.pop((warning.pull_id, warning.characteristic_id, warning.basis), None)
        and warning.pull.months >= since[warning.pull.study_id]
    ]
    known.filter(pk__in=lapsed, status=TrendWarning.Status.OPEN).update(status=TrendWarning.Status.LAPSED)
    if new := TrendWarning.objects.bulk_create(found.values()):
        news = [
            (
                each,
                WARNED
                % {"batch": each.pull.study.batch, "test": each.characteristic.name, "finding": each.text},
            )
            for each in new
        ]
        sdk.notify(sdk.step_named(TrendWarning, "assess").people(), news)


def _with_those_before(studies: list[Study]) -> set[int]:
    """Return their ids, and those of the studies that their series are compared with. A protocol may have thousands."""
    own = {study.pk for study in studies}
    alike = Study.standing().filter(
        protocol__in={study.protocol_id for study in studies}, pack__in={study.pack for study in studies}
    )
    results = "sample__cards__reportables"
    series = (
        Pull.objects.filter(study__in=alike, **{f"{results}__limit__isnull": False})
        .values_list(
            "study__protocol",
            "study__pack",
            "condition__name",
            Lower(f"{results}__limit__characteristic__code"),
        )
        .annotate(ids=ArrayAgg("study", order_by=("study__started_on", "study")))
    )
    found = set(own)
    for *_subject, repeated in series:
        ids = list(dict.fromkeys(repeated))
        for place in (place for place, pk in enumerate(ids) if pk in own):
            found.update(ids[max(0, place - EARLIER_BATCHES) : place])
    return found


def findings(series: Series, others: list[list[tuple[float, float]]]) -> Iterator[str]:
    """Say what is wrong with the last value of the series."""
    from analytics.stability import trend  # The web server starts without scipy.

    *before, (month, number) = series.pairs
    text = series.values[-1].text
    if not all(earlier < month for earlier, _number in before) or len(dict(before)) < len(before):
        return
    checks = (
        (
            trend.by_own_line,
            _("%(result)s is off the batch's own line, which gives %(low).4g to %(high).4g."),
        ),
        (
            trend.by_earlier_batches,
            _("%(result)s is off the slope of earlier batches, which gives %(low).4g to %(high).4g."),
        ),
    )
    for check, words in checks:
        expected = check(before, month, [each for each in others if len(dict(each)) > 1], _resolution(series))
        if expected and not expected.low <= number <= expected.high:
            yield words % {"result": text, **expected._asdict()}
    study = series.study
    if series.condition.storage == Storage.LONG_TERM:
        expiry = study.batch.expires_on or study.day_at(max(series.condition.months))
        months = trend.crossing(series.pairs, *series.ends)
        if months is not None and months < study.months_at(expiry):
            words = _("Its line crosses the limit at month %(months).1f, about %(day)s, before %(end)s.")
            end = (
                _("the batch expires on %(day)s")
                if study.batch.expires_on
                else _("the study ends on %(day)s")
            )
            yield words % {"months": months, "day": study.day_at(months), "end": end % {"day": expiry}}
    elif change := series.change_at(series.values[-1]):
        yield _("Significant change: %(change)+.1f %% from the initial result.") % {"change": 100 * change}


def _resolution(series: Series) -> float:
    """Return the step of the limit as written. A smaller change is one that no report would show."""
    try:
        exponent = Decimal(series.limit.lower or series.limit.upper or series.limit.q).as_tuple().exponent
    except InvalidOperation:
        return 0
    return float(10 ** int(exponent))
