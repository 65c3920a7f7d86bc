from datetime import date

import pytest
from django.core.management import CommandError, call_command

from apps.products.models import Batch, Product, Specification
from apps.products.services.batches import register_batches

LIMITS = """Product;Test;Unit;Stage;Lower limit;Upper limit;Answers;Passing answers;Formula
P1;assay;%;Release;95,0;105,0;;;
P1;impurity_a;%;;;0,20;;;
P1;impurity_total;%;;;0,50;;;impurity_a * 2
P1;appearance;;In-process;;;White|Grey;White;
"""


@pytest.fixture
def import_limits(people, tmp_path):
    def run(text, *options):
        (tmp_path / "limits.csv").write_text(text)
        call_command(
            "import_file",
            "specifications",
            tmp_path / "limits.csv",
            "--user",
            people.analyst.username,
            *options,
        )

    return run


def test_a_file_becomes_a_draft_with_its_limits_as_written(import_limits):
    import_limits(LIMITS)
    draft = Specification.objects.get(status="draft")
    assert [(limit.stage, limit.characteristic.kind, limit.requirement) for limit in draft.limits.all()] == [
        ("release", "numeric", "95.0–105.0 %"),
        ("release", "numeric", "≤ 0.20 %"),
        ("release", "calculated", "≤ 0.50 %"),
        ("in_process", "choice", "White"),
    ]


def test_every_bad_row_is_named_and_nothing_is_kept(import_limits):
    with pytest.raises(CommandError, match=r"(?s)2.*Upper limit.*5.*Stage.*Somewhere"):
        import_limits(LIMITS.replace("105,0", "5,0").replace("In-process", "Somewhere"))
    assert not Product.objects.exists()


def test_history_judges_old_batches_by_the_version_of_their_time_and_no_live_one(
    import_limits, plant, people
):
    import_limits(
        "product,effective_on,test,upper\nP1,2022-01-01,water,3.0\nP1,2020-01-01,water,4.0\n",
        "--history",
        "Paper",
    )
    product = Product.objects.get()
    old = [
        Batch(product=product, number=str(year), manufactured_on=date(year, 6, 1), source_system="Paper")
        for year in (2021, 2023)
    ]
    stored = register_batches(people.analyst, batches=old)
    assert [stored[code].specification.limits.get().upper for code in ("P1:2021", "P1:2023")] == [
        "4.0",
        "3.0",
    ]
    assert plant.batch(product).specification is None


def test_a_limit_with_an_exponent_keeps_its_decimals(import_limits):
    import_limits("product,test,lower,upper,lod\nP1,assay,9.50E+01,1.050E+02,5E-03\n")
    limit = Specification.objects.get().limits.get()
    assert (limit.lower, limit.upper, limit.lod) == ("95.0", "105.0", "0.005")


def test_a_bad_version_of_history_is_not_blamed_on_the_next(import_limits):
    with pytest.raises(CommandError) as refusal:
        import_limits(
            "product,effective_on,test,upper\nP1,2020-01-01,water,low\nP1,2022-01-01,water,3.0\n",
            *["--history", "Paper"],
        )
    (problem,) = str(refusal.value).splitlines()[1:]
    assert "row 2, column upper" in problem
    assert not Specification.objects.exists()


def test_a_limit_may_carry_the_sign_of_its_own_column_only(import_limits):
    for lower, upper in (("≤ 95.0", "105.0"), ("95.0", ">105.0"), ("NMT 95.0", "")):
        with pytest.raises(CommandError, match="≥ or NLT before a lower limit"):
            import_limits(f"product,test,lower,upper\nP1,assay,{lower},{upper}\n")
    import_limits("product,test,lower,upper\nP1,assay,≥ 95.0,NMT 105.0\n")
    assert Specification.objects.get().limits.get().requirement == "95.0–105.0"


def test_new_names_of_a_known_test_are_kept(import_limits, plant):
    product = plant.product()
    import_limits("product,test,lower,aliases\nPARA-500,assay,95.0,Gehalt|ASSAY\n")
    assert product.characteristics.get(code="assay").aliases[-1] == "Gehalt"


@pytest.mark.parametrize(
    "rows",
    [
        "lower,upper\nP1,assay,95.0 %,NMT 105.0%",
        "unit,lower,upper\nP1,assay,%,95.0 %,105.0",
        "Lower limit (%),Upper limit (%)\nP1,assay,95.0,105.0",
        "lower,upper\n,,%,%\nP1,assay,95.0,105.0\nApproved by:,QA,,",
    ],
)
def test_a_limit_may_carry_its_unit(import_limits, rows):
    import_limits(f"product,test,{rows}\n")
    assert Specification.objects.get().limits.get().requirement == "95.0–105.0 %"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("PARA-500,assay,,95.0 mg,", "column lower: The unit is “mg”"),
        ("P1,assay,%,95.0 mg,", "several units here: %, mg"),
        ("P1,assay,,95.0 %,105.0 mg", "several units"),
        ("P1,assay,,95.0 to 105.0,", "plain number"),
        ("P1,assay,,95.0 % - 105.0 %,", "plain number"),
        ("P1,assay,,95.0 min,", "plain number"),
    ],
)
def test_a_limit_in_another_unit_or_with_other_words_is_refused(import_limits, plant, row, cause):
    plant.product()
    with pytest.raises(CommandError, match=cause):
        import_limits(f"product,test,unit,lower,upper\n{row}\n")


def test_a_test_may_be_given_by_its_name_unless_two_names_make_one_code(import_limits):
    with pytest.raises(CommandError, match="row 3"):
        import_limits("Product,Parameter,Max\nP1,Size <10,5\nP1,Size >10,6\n")
    with pytest.raises(CommandError, match="row 2, column Parameter"):
        import_limits("Product,Parameter,Max\nP1,???,5\n")
    import_limits("Product,Parameter,Stage,Max\nP1,Loss on drying,in-process,3.0\nP1,LOSS ON DRYING,,0.5\n")
    test = Product.objects.get().characteristics.get()
    assert (test.code, test.name, test.aliases) == ("loss_on_drying", "Loss on drying", ["Loss on drying"])
    assert Specification.objects.get().limits.count() == 2


def test_a_slip_in_a_products_code_makes_no_second_product(import_limits):
    with pytest.raises(CommandError, match="very like the product P-1"):
        import_limits("product,test,upper\nP-1,water,3.0\nP1,ash,0.1\n")


def test_a_strict_sign_in_the_header_is_kept(import_limits):
    import_limits("product,test,Upper (<)\nP1,water,3.0\n", "--map", "Upper (<)=upper")
    assert Specification.objects.get().limits.get().requirement == "< 3.0"
