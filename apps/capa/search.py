"""Finding nonconformances by their words, and by their likeness to a text."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.search import SearchQueryField
from django.db import connection, models
from django.db.models.functions import Cast
from django.utils.translation import gettext

from apps.capa.meaning import Meaning
from apps.capa.models import Nonconformance, SentenceEncoder
from apps.capa.models.nonconformance import severity
from apps.capa.services.encoders import report_text
from apps.capa.terms import as_query, terms_of
from frame.model_versions.failures import PluginFailure
from frame.records.models import User
from frame.records.newest import newest_ids

LIKELY_DUPLICATE = 0.5
CLOSE = 0.3
WORTH_SHOWING = 0.15
SHOWN = 5
STEM = 5
"""Words that begin alike count as one, which stands in for the inflections of any language."""
SAMPLE, QUERY_TERMS, MATCHES, CANDIDATES, NEAREST = 500, 12, 3000, 40, 300


@dataclass(frozen=True)
class Similar:
    case: Nonconformance
    similarity: float

    @property
    def in_words(self) -> str:
        return gettext("%(share)s alike") % {"share": f"{self.similarity:.0%}"}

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


class Likeness:
    """How alike one text and the reports are. Every page and endpoint shows this one figure.

    It is the cosine of their rarity-weighted stems or, with an encoder, their closeness in meaning if that is higher.
    """

    def __init__(self, text: str, case_id: int = 0) -> None:
        self.case_id, self.stems = case_id, _stems(text)
        self.seen, self.size = _recent_frequencies()
        self.meaning = None
        if self.stems and (encoder := SentenceEncoder.in_use()):
            with self._or_by_spelling():
                self.meaning = Meaning(encoder, text, case_id)

    @classmethod
    def to(cls, case: Nonconformance) -> "Likeness":
        """Made once for each `case` object, since several panels of its page ask."""
        if "_likeness" not in vars(case):
            vars(case)["_likeness"] = cls(report_text(case.title, case.description), case.pk)
        return cast(Likeness, vars(case)["_likeness"])

    def of(self, cases: Iterable[Nonconformance]) -> list[Similar]:
        """Return the cases with their figures, the most alike first."""
        cases = list(cases)
        figures = [self._in_spelling(case) for case in cases]
        if self.meaning:
            with self._or_by_spelling():
                figures = list(map(max, figures, self.meaning.likeness(cases)))
        found = map(Similar, cases, figures)
        return sorted(found, key=lambda each: (each.similarity, each.case.reported_at), reverse=True)

    def ranked(self, labels: list[str]) -> list[str]:
        """Return the labels, the closest in meaning first, or none without an encoder."""
        with self._or_by_spelling():
            if self.meaning and labels:
                return self.meaning.ranked(labels)
        return []

    def search(self, cases: models.QuerySet[Nonconformance]) -> list[Similar]:
        """Return those of `cases` that are worth showing, the most alike first."""
        cases = cases.exclude(status=Nonconformance.Status.CANCELLED).exclude(pk=self.case_id)
        candidates = {*self._sharing_stems(cases), *self._near_in_meaning(cases)}
        return [each for each in self.of(candidates) if each.similarity >= WORTH_SHOWING]

    def _sharing_stems(self, cases: models.QuerySet[Nonconformance]) -> Iterator[Nonconformance]:
        """The index finds the newest cases that share one of the text's rarer stems, and the best of them are kept."""
        seen = self.seen
        # A stem that the sample lacks may be a slip of the pen, so those must not crowd out the ones that it has.
        unseen = [stem for stem in self.stems if not seen[stem]][:QUERY_TERMS]
        known = sorted((stem for stem in self.stems if seen[stem]), key=seen.__getitem__)[:QUERY_TERMS]
        # Common stems match so many cases that only recent ones are reached, so the rare ones are also asked alone.
        rare = [stem for stem in known if seen[stem] <= self.size // 50]
        ranking = _query(as_query(unseen + known, "|", STEM))
        rank = models.Func("terms", ranking, function="ts_rank", output_field=models.FloatField())
        for query in {as_query([*unseen, *some], "|", STEM) for some in (rare, known)} - {""}:
            ids = newest_ids(cases.filter(_matches(query)), "-reported_at", MATCHES, 2 * MATCHES)
            newest = Nonconformance.objects.filter(pk__in=ids).defer("terms")
            yield from newest.order_by(rank.desc(), "-reported_at")[:CANDIDATES]

    def _near_in_meaning(self, cases: models.QuerySet[Nonconformance]) -> Iterable[Nonconformance]:
        if not (ids := self.meaning.nearest(WORTH_SHOWING, NEAREST) if self.meaning else []):
            return []
        place = models.Func(
            Cast(models.Value(ids), ArrayField(models.BigIntegerField())), "pk", function="array_position"
        )
        return cases.filter(pk__in=ids).defer("terms").order_by(place)[: CANDIDATES // 2]

    def _in_spelling(self, case: Nonconformance) -> float:
        others = set(_stems(f"{case.title} {case.description}"))
        shared = self._mass(others.intersection(self.stems))
        return shared / math.sqrt(self._mass(self.stems) * self._mass(others) or 1)

    def _mass(self, stems: Iterable[str]) -> float:
        return sum(
            math.log(1 + (self.size + 1) / (min(self.seen[stem], self.size) + 1)) ** 2 for stem in stems
        )

    @contextmanager
    def _or_by_spelling(self) -> Iterator[None]:
        """A damaged encoder must not take the pages of all cases down with it."""
        try:
            yield
        except PluginFailure:
            logging.getLogger(__name__).exception("Reports are compared by spelling only.")
            self.meaning = None


def similar_to(text: str, cases: models.QuerySet[Nonconformance], limit: int = 5) -> list[Similar]:
    return Likeness(text).search(cases)[:limit]


def similar_cases(case: Nonconformance, user: User) -> list[Similar]:
    """Return the cases like `case` that `user` may see. They are searched once for each `case` object."""
    found = vars(case).setdefault("_similar", {})
    if user.pk not in found:
        found[user.pk] = Likeness.to(case).search(Nonconformance.visible_to(user))
    return cast(list[Similar], found[user.pk])


def rated_above(case: Nonconformance, risk: str, user: User) -> list[Similar]:
    """Return those of the closest rated cases whose risk is higher than `risk`."""
    close = [
        each for each in similar_cases(case, user) if each.similarity >= CLOSE and severity(each.case.risk)
    ]
    return [each for each in close[:SHOWN] if severity(each.case.risk) > severity(risk)]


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
