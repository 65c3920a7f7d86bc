from django.db import models
from django.db.models import Exists, OuterRef, Q

from apps.capa.models.links import RelatedCase
from apps.capa.models.nonconformance import Nonconformance


class Comparison(models.Model):
    """What the worker found when it compared one case with those before it. Only a person's link is a record.

    It is derived, and made again if it is lost. It has no foreign keys, so it never holds a case back.
    """

    case_id = models.BigIntegerField(unique=True)
    earlier_id = models.BigIntegerField(null=True)
    """The case that it likely repeats, if there is one."""
    similarity = models.FloatField(default=0)
    text_key = models.CharField(max_length=32)
    """Of what was compared. A report that has since been corrected no longer matches it."""
    newest_id = models.BigIntegerField()
    """The last case that there was at the time. One that came since may be older history."""

    def __str__(self) -> str:
        return f"{self.case_id}: {self.earlier_id}"

    @classmethod
    def proposals(cls) -> models.QuerySet["Comparison"]:
        """Return those that name an earlier case and that no link has settled."""
        counted = Nonconformance.objects.exclude(status=Nonconformance.Status.CANCELLED)
        links = RelatedCase.objects.filter(nonconformance=OuterRef("case_id"))
        settled = links.filter(Q(other=OuterRef("earlier_id")) | Q(kind=RelatedCase.Kind.RECURRENCE))
        return cls.objects.filter(
            Exists(counted.filter(pk=OuterRef("case_id"))),
            Exists(counted.filter(pk=OuterRef("earlier_id"))),
            ~Exists(settled),
        )

    @classmethod
    def is_proposed(cls) -> Q:
        """Match the cases that await a person's word on a likely repeat."""
        return Q(Exists(cls.proposals().filter(case_id=OuterRef("pk"))))

    @classmethod
    def is_awaited(cls) -> Q:
        """Match the cases that have not been compared."""
        return Q(~Exists(cls.objects.filter(case_id=OuterRef("pk"))))
