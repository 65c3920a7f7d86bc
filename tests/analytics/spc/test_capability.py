from decimal import Decimal

import numpy as np
import pytest
from pytest import approx

from analytics.contract import UnusableData
from analytics.spc.capability import capability


def test_one_limit_gives_cpk_and_ppk_alone():
    upper, lower = capability([9, 10, np.nan, 11], upper=Decimal("16")), capability([9, 10, 11], lower=7)
    assert (upper.cp, upper.pp, upper.count) == (None, None, 3)
    assert (upper.ppk, upper.cpk, lower.ppk) == approx((2, 2 * 1.128, 1))


def test_a_mean_outside_the_limits_gives_a_negative_index():
    assert capability([9, 10, 11], 0, 7).ppk == approx(-1)


def test_drift_lowers_ppk_and_not_cpk():
    found = capability(np.linspace(95, 105, 50), 90, 110)
    assert found.ppk < 1.2 < 10 < found.cpk


@pytest.mark.parametrize(
    ("values", "limits", "message"),
    [
        ([1, 2], (None, None), "needs a lower or an upper limit"),
        ([1, 2], (5, 5), "must be below"),
        ([1, 2], (0, np.inf), "finite"),
        ([1, np.inf], (0, 5), "finite"),
        ([1, np.nan], (0, 5), "at least 2 values"),
        ([0.1] * 9, (0, 5), "do not vary"),
    ],
)
def test_capability_that_is_not_defined_is_refused(values, limits, message):
    with pytest.raises(UnusableData, match=message):
        capability(values, *limits)
