import pytest
from django.core.management import CommandError, call_command

from frame.imports.models import Import


@pytest.fixture
def run(people, remarks, tmp_path, capsys):
    def run(text, *arguments, user="qa"):
        assert people.qa and people.analyst
        (tmp_path / "in.csv").write_text(text)
        call_command("import_file", "remarks", str(tmp_path / "in.csv"), "--user", user, *arguments)
        return capsys.readouterr().out

    return run


def test_a_file_is_imported_once_however_often_it_is_given(run, remarks):
    assert "remarks added: 1" in run("Lot;Text\n007;fine\n")
    assert "Nothing was added" in run("Lot;Text\n007;fine\n")
    assert remarks() == ["007: fine"]


def test_a_dry_run_counts_and_imports_nothing(run, remarks):
    assert "remarks added: 1" in run("batch,text\n007,fine\n", "--dry-run")
    assert remarks() == []


def test_columns_are_mapped_ignored_and_replaced_by_constants(run, remarks):
    run(
        "Note,a,b\nfine,1,2\n",
        "--map",
        "note=text",
        "--set",
        "batch=007",
        "--ignore",
        "a,b",
        "--history",
        "LIMS",
    )
    assert remarks() == ["007: fine"]
    assert Import.objects.get().history_from == "LIMS"


def test_a_saved_mapping_serves_the_next_file(run, remarks):
    run(
        "Note,a\nfine,1\n",
        "--map",
        "Note=text",
        "--map",
        "Note=batch",
        "--ignore",
        "a",
        "--save-mapping",
        "M",
    )
    run("note\ngood\n", "--mapping", "M")
    assert remarks() == ["fine: fine", "good: good"]


def test_a_refusal_names_row_column_and_cause_and_fails_the_command(run, remarks):
    with pytest.raises(CommandError, match="row 3, column Text: That may not be said"):
        run("batch,Text\n1,fine\n2,forbidden\n")
    assert remarks() == []
    assert Import.objects.get().status == "refused"


@pytest.mark.parametrize(
    ("arguments", "user", "cause"),
    [
        ([], "analyst", "needs one of these roles"),
        ([], "nobody", "no active account"),
        (["--set", "colour=red"], "qa", "no field or option “colour”"),
        (["--map", "text"], "qa", "COLUMN=FIELD"),
        (["--map", "txet=text"], "qa", "the file has none"),
        (["--time-zone", "Mars"], "qa", "no such time zone"),
        (["--mapping", "M"], "qa", "no saved mapping"),
        (["--history", ""], "qa", "name of the other system"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(run, remarks, arguments, user, cause):
    with pytest.raises(CommandError, match=cause):
        run("batch,text\n1,fine\n", *arguments, user=user)
    assert remarks() == []
