"""Settings are read once in a process, so each case starts one."""

import json
import subprocess
import sys

import pytest

from harness.running_system import PROJECT, environment, free_port, spawn
from qms.runtime.processes import wait_until


def run(folder, *arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment(variables), capture_output=True, text=True)


def settings_in(folder, **variables):
    code = (
        "import json, qms.settings.environment as s; print(json.dumps(vars(s), default=str, skipkeys=True))"
    )
    return json.loads(run(folder, "-c", code, **variables).stdout)


def test_the_defaults_are_safe_and_write_nothing(tmp_path):
    settings = settings_in(tmp_path)
    assert settings["DEBUG"] is False
    assert set(settings["ALLOWED_HOSTS"]) == {"127.0.0.1", "localhost", "[::1]"}
    assert settings["DATABASES"]["default"]["HOST"] == str(tmp_path / "data" / "postgres")
    assert "dummy" in settings["EMAIL_BACKEND"]
    assert list(tmp_path.iterdir()) == []


def test_each_data_folder_has_a_secret_key_of_its_own(tmp_path):
    keys = set()
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        key = settings_in(tmp_path, QMS_DATA_DIR=name)["SECRET_KEY"]
        assert key == (tmp_path / name / "secret.key").read_text()
        keys.add(key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("DATABASE_URL", "sqlite:///qms.db", "only Postgres is supported"),
        ("QMS_SITE_URL", "qms.example.com", "QMS_SITE_URL must look like"),
        ("QMS_TIME_ZONE", "Europe/Atlantis", "Europe/Atlantis"),
        ("QMS_CODE_PAGE", "western", "QMS_CODE_PAGE must look like"),
        ("QMS_REQUIRE_TOTP", "required", "QMS_REQUIRE_TOTP must be one of true"),
        ("QMS_WEB_PROCESSES", "0", "QMS_WEB_PROCESSES must be a whole number from 1"),
        ("QMS_PASSWORD_DAYS", "90d", "QMS_PASSWORD_DAYS must be a whole number from 0"),
        ("QMS_OIDC_ISSUER", "login.example.com", "QMS_OIDC_ISSUER must look like"),
        ("QMS_LOG_LEVEL", "loud", "QMS_LOG_LEVEL must be one of"),
        ("EMAIL_URL", "mail.example.com", "EMAIL_URL must look like"),
        ("CELERY_BROKER_URL", "/nowhere/redis", "CELERY_BROKER_URL must look like"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, variable, value, message):
    refused = run(tmp_path, "-m", "qms", "manage", "check", **{variable: value})
    assert refused.returncode == 1
    assert message in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_blank_setting_is_its_default_and_a_switch_takes_any_case(tmp_path):
    settings = settings_in(tmp_path, QMS_PASSWORD_DAYS="", QMS_REQUIRE_TOTP="True")
    assert (settings["PASSWORD_DAYS"], settings["REQUIRE_TOTP"]) == (180, True)


def test_the_deployment_checks_are_clean_behind_tls(tmp_path):
    arguments = (PROJECT / "manage.py", "check", "--deploy", "--fail-level", "WARNING")
    checked = run(tmp_path, *arguments, QMS_SITE_URL="https://qms.example.com")
    assert checked.returncode == 0, checked.stderr
    assert "no issues" in checked.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_value_is_taken_as_written(tmp_path):
    assert settings_in(tmp_path, QMS_SITE_NAME="$HOME Plant #2")["SITE_NAME"] == "$HOME Plant #2"


@pytest.mark.parametrize(
    ("host", "is_trusted", "outcome"),
    [("localhost", True, "connected"), ("localhost", False, "self-signed"), ("127.0.0.1", True, "mismatch")],
)
def test_the_brokers_certificate_is_checked(redis_installed, tmp_path, host, is_trusted, outcome):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    server = [
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        0,
        "--tls-port",
        port,
        "--tls-auth-clients",
        "no",
    ]
    log = tmp_path / "broker.log"
    broker = spawn([*server, "--tls-key-file", key, "--tls-cert-file", certificate], log)
    try:
        assert wait_until(lambda: "Ready to accept" in log.read_text(), 30)
        code = "from qms.celery import app; app.connection().ensure_connection(max_retries=0); print('connected')"
        trust = {"SSL_CERT_FILE": str(certificate)} if is_trusted else {}
        tried = run(tmp_path, "-c", code, CELERY_BROKER_URL=f"rediss://{host}:{port}/0", **trust)
    finally:
        broker.terminate()
        broker.wait()
    assert outcome in (tried.stdout or tried.stderr.splitlines()[-1])
