"""Whatever is done to a card, in whatever order, some things hold."""

import random
from contextlib import suppress

import pytest

from apps.inspections.models import Result
from apps.inspections.services import cards, investigations
from apps.inspections.worksheets.loading import read_sheet
from frame.audit.verification import verify
from frame.records.refusals import Refused
from tests.apps.inspections.test_cards import DISSOLUTION, IMPURITIES, MEAN

VALUES = {
    "assay": ["99", "100.5", "101", "94", "<100"],
    "dissolution": ["90"] * 12 + ["84", "50"],
    "a": ["0.1", "0.1", "0.29", "<0.05", "0.4", "ND"],
    "b": ["0.1", "0.29"],
}


def act(lab, batch, chance):
    """Take one step at random. Many are refused, as they should be."""
    test = chance.choice(list(VALUES))
    value = chance.choice(VALUES[test])
    results = list(Result.objects.filter(card__batch=batch, characteristic__code=test).order_by("pk"))
    earlier, failures = chance.choice(results or [None]), [f for f in lab.failures(batch) if not f.is_locked]
    more = chance.choices(VALUES[test], k=chance.choice([1, 6]) if test == "dissolution" else 1)
    steps = [
        lambda: lab.send(batch, test, *more),
        lambda: lab.send(batch, test, value, replicate=chance.randint(1, 3)),
    ]
    if earlier:
        steps += [
            lambda: lab.correct(batch, test, earlier, value),
            lambda: lab.send(batch, test, value, retest_of=earlier.pk),
            lambda: lab.sign(
                cards.assess_results, earlier.card, reason="Seen", designated=chance.choice([earlier, None])
            ),
            lambda: lab.review(batch),
        ]
    if failures:
        failure = chance.choice(failures)
        steps += [
            lambda: lab.invalidate(failure, also=batch.product.characteristics.filter(code=test)),
            lambda: lab.sign(investigations.accept_typing_mistake, failure, evidence="Printout"),
            lambda: lab.phase_two(failure, retests=chance.randint(0, 2)),
            lambda: lab.conclude(failure, chance.choice(["confirmed", "inconclusive"]), designated=None),
        ]
    with suppress(Refused):
        chance.choice(steps)()


@pytest.mark.parametrize("seed", range(2))
def test_no_failure_is_lost_and_what_is_stored_is_what_the_results_come_to(lab, batch_with, seed):
    batch, chance = batch_with(MEAN, DISSOLUTION, *IMPURITIES), random.Random(seed)
    card = lab.fill(batch, b="0.29")
    for _step in range(40):
        act(lab, batch, chance)
        card.refresh_from_db()
        sheet = read_sheet(card)
        reportables, verdict, is_complete = sheet.outcome()
        assert not sheet.has_news
        assert (card.verdict, card.is_complete) == (verdict, is_complete)
        assert set(card.reportables.values_list("characteristic", "text", "verdict")) == {
            (test, reportable.text, reportable.verdict) for test, reportable in reportables.items()
        }
        standing = [failure for failure in lab.failures(batch) if failure.status != "invalidated"]
        failing = set(
            card.results.filter(verdict="fail", invalidations=None).values_list(
                "characteristic", "determination"
            )
        )
        assert failing <= {(failure.characteristic_id, failure.determination) for failure in standing}
        assert (card.verdict == "fail") == bool(standing) == batch.standing_holds.exists()
    assert lab.failures(batch)
    assert verify() == []
