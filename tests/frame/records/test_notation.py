"""One reading of a unit and a moment. Expected values are the SI's, and the calendar's."""

from datetime import UTC, date, datetime

import pytest

from frame.notation.moments import read_day
from frame.notation.units import is_same_unit, is_unit
from frame.records.times import aware_time


@pytest.mark.parametrize(
    "pair",
    [
        *[
            "ug/ml=µg/mL",
            "mcg/mL=μg/mL",
            "mg/L=µg/mL",
            "cfu/g=CFU/g",
            "KBE/g=CFU/g",
            "CFU per g=CFU/g",
            "eu/ml=EU/mL",
        ],
        *[
            "% w/w=%",
            "%(m/m)=% w/w",
            "wt%=%",
            "%LC=%",
            "%RH=%",
            "mg/kg=ppm",
            "PPM=ppm",
            "MG/ML=mg/mL",
            "Kg=kg",
            "KN=kN",
        ],
        *[
            "degC=°C",
            "ºC=°C",
            "℃=°C",
            "mg·mL⁻¹=mg/mL",
            "cfu/m3=CFU/m³",
            "cP=mPa·s",
            "Kp=kp",
            "I.U./ml=IU/mL",
            "sec=s",
        ],
        *[
            "mg/Tablet=mg/tablet",
            "cfu/100ml=CFU/100 mL",
            "percent=%",
            "uS/cm=µS/cm",
            "mOsmol/kg=mOsm/kg",
            "G=g",
        ],
    ],
)
def test_two_spellings_of_one_unit_are_the_same(pair):
    assert is_same_unit(*pair.split("="))


@pytest.mark.parametrize(
    "pair",
    [
        *[
            "Mg=mg",
            "mg=Mg",
            "mPa=MPa",
            "MIU=mIU",
            "mg/g=ppm",
            "kp=N",
            "°F=°C",
            "K=°C",
            "% v/v=% w/w",
            "mg=%",
            "mM=mm",
        ],
        *[
            "CFU/mL=CFU/g",
            "CFU/mL=CFU/100 mL",
            "IU=EU",
            "mL/L=mg/g",
            "10^3 CFU/g=CFU/g",
            "log CFU/g=CFU/g",
            "ppb=ppm",
        ],
        *["mg/vial=mg/tablet", "9**9**9=%", "%=", "rpm=Hz", "ms=mS"],
    ],
)
def test_units_in_which_a_number_means_something_else_differ(pair):
    assert not is_same_unit(*pair.split("="))


def test_a_word_that_physics_also_uses_is_no_unit():
    assert not [
        word for word in ("Pb", "water", "pH", "HPLC", "as is", "count", "to 105", "30 min") if is_unit(word)
    ]
    assert all(map(is_unit, ("mg/tablet", "kp", "1/min", "°F", "NTU", "inH2O")))


@pytest.mark.parametrize(
    "text",
    [
        *[
            "2026-11-17T15:30:00Z",
            "11/17/2026 08:30:00 AM(-07:00)",
            "Tue Nov 17 15:30:00 2026",
            "20261117153000",
        ],
        *["17-NOV-2026 03.30.00.000000 PM", "17.11.2026 15.30", "2026-11-17 15.30", "17 novembre 2026 15h30"],
        *["Tue Nov 17 2026 16:30:00 GMT+0100 (Central European Time)", "15:30 17/11/2026", "20261117_153000"],
        *["Tue Nov 17 15:30:00 UTC 2026", "2026-11-17 16:30 Europe/Berlin", "Di., 17.11.2026 15:30 Uhr"],
        *[
            "2026年11月17日 15:30",
            "2026-11-17-15.30.00.000000",
            "17 ноября 2026 г. 15:30",
            "2026-11-17 3:30 PM",
        ],
    ],
)
def test_the_api_takes_any_spelling_of_a_moment_that_has_one_reading(text):
    assert aware_time(text) == datetime(2026, 11, 17, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "given", ["03/04/2026 10:00", "26/11/17", "2026-11", "3 listopad 2026", "soon", 5, None, [], {}]
)
def test_a_moment_with_two_readings_or_none_is_refused(given):
    with pytest.raises(ValueError, match=r"may be|Write the time"):
        aware_time(given)


@pytest.mark.parametrize(
    "text", ["02/2028", "2028-02", "FEB 2028", "Feb-28", "févr.28", "2.2028", "02/28", "2028 Feb"]
)
def test_a_month_alone_is_its_first_day_or_for_an_expiry_its_last(text):
    assert (read_day(text, "first"), read_day(text, "last")) == (
        date(2028, 2, 1),
        date(2028, 2, 29),
    )
