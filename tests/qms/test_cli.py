from pathlib import Path

import pytest
from click.testing import CliRunner

from qms import cli
from qms.runtime import Refusal, binaries
from qms.runtime.folder import DataFolder
from qms.runtime.variables import without_site_variables


@pytest.fixture
def refusal(monkeypatch, tmp_path):
    """Run a command that must be refused before it sets anything up, and return what it said."""
    monkeypatch.setattr(cli, "exit_on_signal", lambda status: None)  # pytest keeps its own Ctrl-C.

    def run(*arguments, **env):
        result = CliRunner().invoke(cli.main, [*arguments, "--data-dir", str(tmp_path / "data")], env=env)
        assert result.exit_code == 1
        return result.output

    return run


@pytest.mark.parametrize(
    ("kind", "command", "url", "message"),
    [
        ("demo", "serve", None, "holds example data"),
        ("embedded", "demo", None, "holds real records"),
        ("external", "demo", None, "belongs to real records"),
        ("external", "serve", None, "with their DATABASE_URL"),
        ("external", "verify", None, "with their DATABASE_URL"),
        ("embedded", "serve", "postgresql://%2Fnowhere/qms", "no DATABASE_URL"),
    ],
)
def test_a_folder_is_used_only_as_what_it_holds(refusal, tmp_path, kind, command, url, message):
    DataFolder(tmp_path / "data").claim(kind)
    assert message in refusal(command, DATABASE_URL=url)
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["kind"]


@pytest.mark.parametrize("command", ["verify", "backup copy.zip", "import results file.csv --user qa"])
def test_a_mistyped_folder_is_refused_and_not_created(refusal, tmp_path, command):
    assert "There is no system in" in refusal(*command.split())
    assert not (tmp_path / "data").exists()


def test_a_separate_part_needs_both_servers(refusal):
    assert "need DATABASE_URL and CELERY_BROKER_URL" in refusal("run", "web")


def test_a_demo_inherits_no_server_of_a_real_site():
    names = ["DATABASE_URL", "DATABASE_OWNER_URL", "CELERY_BROKER_URL", "EMAIL_URL", "PGHOSTADDR", "PATH"]
    assert list(without_site_variables(dict.fromkeys(names, "x"))) == ["PATH"]


def test_a_cluster_is_never_started_by_another_major_version():
    with pytest.raises(Refusal, match="Postgres 99 is needed"):
        binaries.server(99)


def test_the_systems_postgres_is_preferred_to_the_bundled_one(monkeypatch, tmp_path):
    monkeypatch.delenv("QMS_POSTGRES_BIN", raising=False)
    own = tmp_path / "postgres"
    own.write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 15.4'")
    own.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert binaries.find("postgres") == (15, own)
    own.unlink()
    # Debian keeps its server off the PATH.
    debians = [folder.parent for folder in Path("/usr/lib/postgresql").glob("*/bin/postgres")]
    assert binaries.find("postgres")[1].parent in (debians or binaries.bundled())
