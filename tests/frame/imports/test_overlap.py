"""Pairing rows with stored records."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frame.imports.kinds import Job
from frame.imports.overlap import Overlap, Traits
from frame.imports.pool import Pool

FIELDS = st.dictionaries(st.sampled_from("abc"), st.integers(0, 3))


@given(st.lists(FIELDS, min_size=12, max_size=40), st.lists(FIELDS, max_size=40))
def test_a_pool_finds_an_agreeing_record_whenever_it_has_one(records, searches):
    pool, left = Pool(), dict(enumerate(records))
    for number, fields in left.items():
        pool.add(number, fields)
    for wanted in searches:
        agreeing = [number for number, fields in left.items() if fields | wanted == wanted | fields]
        found = pool.find(wanted)
        assert found in (agreeing or [None])
        pool.discard(found)
        left.pop(found, None)


@pytest.mark.parametrize("differing", ["facts", "remarks"])
def test_a_row_is_not_compared_with_every_record_of_its_subject(differing):
    comparisons = []

    class Counted(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return super().__eq__(other)

    def cases(numbers):
        fields = ({"facts": {}, differing: {"number": Counted(number)}} for number in numbers)
        return [Traits("Spill", "", None, "08:15", has_time_of_day=True, **each) for each in fields]

    overlap = Overlap(Job(None, {"look_alikes": "new"}))
    overlap.add(cases(range(1000)))
    assert overlap.repeats(cases(range(500, 1500)), []) == set(range(500))
    assert len(comparisons) < 50_000
