"""`test_first_release.py` runs this in a copy of 0.1.0. Each walk checks a single rule, as that version breaks many."""

import pytest
from django.apps import apps

from tests.always.declaring import STEPS, load_subjects
from tests.always.walk import Broken, walk_from

load_subjects(["batches", "results", "cases", "alarms", "documents"])
ITS_RECORDS = {name for model in apps.get_models() for name in (model.__name__, model._meta.label)}
for later in set(STEPS) - ITS_RECORDS:
    del STEPS[later]


@pytest.mark.parametrize(
    "rule",
    [
        "an_inconclusive_failure_needs_retests_an_investigation_and_another_signer",
        "no_one_person_buries_a_serious_case",
        "a_review_says_none_only_if_nothing_failed",
    ],
)
def test_walks_break(rule, db):
    with pytest.raises(Broken) as found:
        for seed in range(100):
            walk_from(seed, 120, rules=[rule])
    print("\nFound:", str(found.value).splitlines()[-1])
