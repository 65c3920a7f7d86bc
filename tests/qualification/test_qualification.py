from harness.running_system import PROJECT
from tests.qualification.mapping import DOCUMENT, exists, requirements
from tests.qualification.report import qualify

CLAUSES = [f"11.10({letter})" for letter in "abcdefghijk"] + [
    "11.30",
    "11.50",
    "11.70",
    "11.100",
    "11.200",
    "11.300",
]
SAMPLE_TESTS = """import pytest
def test_good(): pass
def test_not_named(): raise AssertionError
@pytest.mark.parametrize("value", [1, 0])
def test_half(value): assert value
@pytest.mark.parametrize("value", [1, pytest.param(0, marks=pytest.mark.skip)])
def test_skips(value): pass
"""
SAMPLE_MAPPING = """
### Good
- `test_sample.py`: `test_good`
### Half
- `test_sample.py`: `test_good`,
  `test_half`
### Skips
- `test_sample.py`: `test_skips`
### Gone
- `test_sample.py`: `test_good`, `test_gone`
### No file
- `test_gone.py`
### Training
**Site:** all of it.
"""


def test_every_test_that_the_mapping_names_exists():
    named = [test for requirement in requirements(PROJECT) for test in requirement.tests]
    assert named
    assert [test for test in named if not exists(PROJECT, test)] == []


def test_each_clause_is_mapped_and_what_has_no_test_is_the_sites_duty():
    mapped = requirements(PROJECT)
    assert [clause for clause in CLAUSES if not any(each.title.startswith(clause) for each in mapped)] == []
    assert [each.title for each in mapped if not each.tests and "**Site:**" not in each.text] == []


def test_a_failed_skipped_or_missing_test_is_not_a_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / DOCUMENT).parent.mkdir(parents=True)
    (tmp_path / "test_sample.py").write_text(SAMPLE_TESTS)
    (tmp_path / DOCUMENT).write_text(SAMPLE_MAPPING)
    report, is_passed = qualify(tmp_path)
    assert not is_passed
    assert [line for line in report.splitlines() if line.startswith("## ")] == [
        "## Good: passed",
        *(f"## {title}: NOT SHOWN" for title in ("Half", "Skips", "Gone", "No file")),
        "## Training: the site's duty",
    ]
    for row in ("half` | 1 FAILED, 1 passed", "skips` | 1 SKIPPED, 1 passed", "gone` | MISSING"):
        assert row in report
    for names, passes in (("`test_good`", True), ("`test_skips`", False)):
        (tmp_path / DOCUMENT).write_text(f"### Only\n- `test_sample.py`: {names}\n")
        assert qualify(tmp_path)[1] is passes
    (tmp_path / DOCUMENT).write_text("### Only\n- `test_sample.py`: `test_good`\n")
    report, is_passed = qualify(tmp_path, paths=["test_sample.py"])
    assert "## Only: passed" in report
    assert not is_passed  # The tests that it does not name count as well, once they are run.
