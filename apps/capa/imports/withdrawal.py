"""Cases leaving with a withdrawn import."""

from apps.capa.models import ListEntry, Nonconformance, Suggestion
from apps.capa.services.training import learn_again
from frame.imports.leaving import Leaving, OnWithdrawal, Shared


def _drop_suggestions(leaving: Leaving) -> None:
    # What people did with a suggestion is a part of its case, and goes with that.
    suggestions = Suggestion.objects.filter(nonconformance__in=leaving.rows(Nonconformance))
    suggestions._raw_delete(suggestions.db)


def _learn_again(leaving: Leaving) -> None:
    if leaving.record.kind == "nonconformances":
        learn_again()


WITHDRAWAL = (Shared(ListEntry), OnWithdrawal(prepare=_drop_suggestions, finish=_learn_again))
