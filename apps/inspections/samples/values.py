"""The single values behind a sample's reportable results, for statistics that need each measurement."""

from collections.abc import Collection

from django.db.models import Q

from apps.inspections.models import Result, Sample
from apps.inspections.worksheets.loading import Worksheets
from apps.products.models import Limit


def repeated_values(sample_ids: Collection[int]) -> dict[tuple[int, int], list[float]]:
    """Return, by sample and characteristic, the standing numbers of each test that was measured more than once.

    The units of a dissolution are one measurement. A test with a bound or a queried value among its own is left out.
    """
    rules = [Limit.Rule.EACH, Limit.Rule.MEAN]
    repeats = Result.objects.filter(
        Q(replicate__gt=1) | Q(determination__gt=1), card__sample__in=sample_ids, limit__rule__in=rules
    )
    found = {}
    samples = Sample.objects.filter(pk__in=repeats.values("card__sample"))
    for sheet in Worksheets(samples).sheets.values():
        for test, line in sheet.lines.items():
            entries = [entry for run in line.valid for entry in run.current.values()]
            numbers = [
                float(each.value.number or 0) for each in entries if each.value.is_exact and not each.query
            ]
            if len(numbers) == len(entries) > 1 and not line.criteria.is_staged:
                found[sheet.subject.pk, test] = numbers
    return found
