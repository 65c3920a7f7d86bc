"""Finding nonconformances by their words, and by their likeness to a text. Both use the index on `terms`."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.search import SearchQueryField
from django.db import connection, models
from django.db.models.functions import Cast

from apps.capa.models import Nonconformance
from apps.capa.terms import as_query, terms_of
from frame.records.newest import newest_ids

LIKELY_DUPLICATE = 0.5
WORTH_SHOWING = 0.15
STEM = 5
"""Words that begin alike count as one, which stands in for the inflections of any language."""
SAMPLE, QUERY_TERMS, MATCHES, CANDIDATES = 500, 12, 3000, 40


@dataclass(frozen=True)
class Similar:
    case: Nonconformance
    similarity: float

    @property
    def is_likely_duplicate(self) -> bool:
        return self.similarity >= LIKELY_DUPLICATE and self.case.is_open


def _query(literal: str) -> Cast:
    return Cast(models.Value(literal), SearchQueryField())


def _matches(literal: str) -> models.Func:
    options: dict[str, Any] = {"template": "(%(expressions)s)", "arg_joiner": " @@ "}
    return models.Func("terms", _query(literal), output_field=models.BooleanField(), **options)


def matching(cases: models.QuerySet[Any], words: str) -> models.QuerySet[Any]:
    """Keep the cases that hold a word beginning with each of `words`."""
    terms = terms_of(words)
    return cases.filter(_matches(as_query(terms, "&"))) if terms else cases.none()


def similar_to(text: str, cases: models.QuerySet[Nonconformance], limit: int = 5) -> list[Similar]:
    """Return the cases whose reports are most like `text`, by the cosine of their rarity-weighted stems.

    The index finds the newest cases that share one of the text's rarer stems, and the best of them are compared.
    """
    stems = _stems(text)
    if not stems:
        return []
    seen, size = _recent_frequencies()
    # A stem that the sample lacks may be a slip of the pen, so those must not crowd out the ones that it has.
    unseen = [stem for stem in stems if not seen[stem]][:QUERY_TERMS]
    known = sorted((stem for stem in stems if seen[stem]), key=seen.__getitem__)[:QUERY_TERMS]
    # Common stems match so many cases that only recent ones are reached, so the rare ones are also asked alone.
    rare = [stem for stem in known if seen[stem] <= size // 50]
    queries = {as_query([*unseen, *some], "|", STEM) for some in (rare, known)} - {""}
    candidates = {
        case for query in queries for case in _best_matches(cases, query, as_query(unseen + known, "|", STEM))
    }

    def mass(some: Any) -> float:
        return sum(math.log(1 + (size + 1) / (min(seen[stem], size) + 1)) ** 2 for stem in some)

    def cosine(case: Nonconformance) -> float:
        others = set(_stems(f"{case.title} {case.description}"))
        return mass(others.intersection(stems)) / math.sqrt(mass(stems) * mass(others) or 1)

    found = [Similar(case, cosine(case)) for case in candidates]
    ranked = sorted(found, key=lambda each: (each.similarity, each.case.reported_at), reverse=True)
    return [each for each in ranked if each.similarity >= WORTH_SHOWING][:limit]


def _best_matches(cases: models.QuerySet[Nonconformance], query: str, ranking: str) -> list[Nonconformance]:
    found = cases.filter(_matches(query)).exclude(status=Nonconformance.Status.CANCELLED)
    newest = Nonconformance.objects.filter(pk__in=newest_ids(found, "-reported_at", MATCHES, 2 * MATCHES))
    rank = models.Func("terms", _query(ranking), function="ts_rank", output_field=models.FloatField())
    return list(newest.defer("terms").order_by(rank.desc(), "-reported_at")[:CANDIDATES])


def similar_cases(
    case: Nonconformance, among: models.QuerySet[Nonconformance], limit: int = 5
) -> list[Similar]:
    return similar_to(f"{case.title} {case.description}", among.exclude(pk=case.pk), limit)


def _stems(text: str) -> list[str]:
    return list(dict.fromkeys(term[:STEM] for term in terms_of(text)))


def _recent_frequencies() -> tuple[Counter[str], int]:
    """Return in how many of the latest cases each stem stands, and how many cases those are."""
    latest = Nonconformance.objects.order_by("-pk").values("terms")[:SAMPLE]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT left(word, %s), sum(ndoc) FROM ts_stat(%s) GROUP BY 1", [STEM, str(latest.query)]
        )
        return Counter(dict(cursor.fetchall())), latest.count()
