"""Laboratories' ways of writing a result and a limit."""

from decimal import Decimal

import pytest

from apps.inspections.judging.values import read_number
from frame.records.refusals import Refused
from tests.apps.inspections.test_verdicts import criteria

COUNT = criteria(upper="1000", unit="CFU/g")
IMPURITY = criteria(upper="0.15", lod="0.02", loq="0.05")
ENDOTOXIN = criteria(upper="0.25", unit="EU/mL", excludes_upper=True)


@pytest.mark.parametrize(
    ("test", "verdict", "texts"),
    [
        (
            COUNT,
            "fail",
            "TNTC|t.n.t.c.|Too numerous to count|TMTC|1.1 x 10^3|2×10³|1.5*10^4 cfu/g|10⁴|1.2X10E3|>10^3",
        ),
        (COUNT, "fail", "TNTC (>300)|>300 (TNTC)|TNTC >250 cfu"),
        (COUNT, "pass", "No growth|NG|nil|None|<10 cfu/g|9.9 x 10^2|10³|less than 10|< 1 x 10^1"),
        (criteria("5", unit="CFU"), "undetermined", "TNTC"),
        (criteria("5", unit="CFU"), "fail", "No growth"),
        (criteria(unit="CFU"), "undetermined", "TNTC"),
        (
            IMPURITY,
            "pass",
            "< LLOQ|Detected, <LOQ|<LLOD|BRT|below reporting threshold|n.d.|Nil|<RL|0.1 % w/w|5 x 10^-2",
        ),
        (IMPURITY, "pass", "<LOQ (0.05)|ND (<0.02 %)|<0.05 (LOQ)|ND (LOD = 0.02)"),
        (IMPURITY, "undetermined", "<LOQ (0.5)|>ULOQ|over range"),
        (criteria(upper="0.15"), "undetermined", "Nil|BRT"),
        (ENDOTOXIN, "pass", "0.24|0.244|<0.25|<0.125 EU/ml"),
        (ENDOTOXIN, "fail", "0.25|0.245|≥0.25|>0.25"),
        (ENDOTOXIN, "undetermined", "≤0.25|<0.5"),
        (criteria("80", excludes_lower=True), "fail", "80|80.4"),
        (criteria("80", excludes_lower=True), "pass", "81|>80"),
    ],
)
def test_a_laboratorys_wording_gets_its_verdict(test, verdict, texts):
    assert {text: test.judge({1: test.read(text)}).verdict for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), verdict
    )


@pytest.mark.parametrize("text", ["1.2 x 103", "Detected", "Growth", "10 x", "5 CFU/mL", "1-2", "NT"])
def test_a_wording_that_gives_no_amount_is_refused(text):
    with pytest.raises(Refused):
        COUNT.read(text)


def test_a_limit_is_typed_as_a_monograph_writes_it(plant):
    limits = [
        {"code": "endotoxin", "unit": "EU/mL", "upper": "< 0.25 EU/ml"},
        {"code": "tamc", "unit": "CFU/g", "upper": "NMT 10³"},
        {"code": "released", "unit": "%", "lower": ">80", "upper": "110"},
    ]
    stored = plant.product(limits=limits).specifications.get().limits.all()
    assert [limit.requirement for limit in stored] == ["< 0.25 EU/mL", "≤ 1000 CFU/g", "> 80, ≤ 110 %"]


def test_the_api_reads_a_batchs_dates_as_a_file_does(plant, people, api_as):
    api, batch = api_as(people.analyst), {"product": plant.product().code, "number": "7"}
    assert "may be" in api.post("/api/v1/batches/", batch | {"expires_on": "03/04/2040"}).content.decode()
    made = api.post(
        "/api/v1/batches/", batch | {"manufactured_on": "2026-02", "expires_on": "FEB 2040"}
    ).json()
    assert (made["manufactured_on"], made["expires_on"]) == ("2026-02-01", "2040-02-29")


def test_a_bound_keeps_the_decimals_of_its_own_limit():
    bounds = [str(read_number("<LOQ", loq=Decimal(loq)).number) for loq in ("0.05", "0.050")]
    assert bounds == ["0.05", "0.050"]
