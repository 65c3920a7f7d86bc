"""One real `qms serve`, put through what happens to it in service. Each test leaves it running."""

import json
import signal
import socket
import stat
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import psutil
import pytest
import requests

from harness.probe.watching import WITH_PROBE, alive, enqueue, marked_by, runs_a_task
from harness.running_system import RunningSystem, is_healthy
from qms.runtime.processes import wait_until

pytestmark = pytest.mark.xdist_group("serving")


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    # Too long for a socket, with a space, a comma and a quote, below a folder that only its owner may enter.
    home = tmp_path_factory.mktemp("home")
    home.chmod(0o700)
    with RunningSystem(data_dir=home / ("QA's data, " + "long " * 20).strip(), env=WITH_PROBE) as system:
        yield system


def test_only_the_web_server_listens_and_only_on_loopback(system):
    listening = {
        tuple(connection.laddr)
        for process in alive(system.processes())
        if process.name() != "postgres"
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {("127.0.0.1", system.port)}
    with system.sql() as sql:
        assert sql.execute("SHOW listen_addresses").fetchone() == ("",)


def test_the_folder_and_its_keys_are_private(system):
    for path in (system.data_dir.parent, system.data_dir, system.data_dir / "secret.key"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_connections_are_kept_alive_and_static_files_need_no_collecting(system):
    with closing(HTTPConnection("127.0.0.1", system.port)) as client:
        for method in ("HEAD", "GET", "GET"):
            client.request(method, "/static/admin/js/core.js")
            answer = client.getresponse()
            assert (answer.status, answer.will_close, bool(answer.read())) == (200, False, method == "GET")


def test_stalled_clients_hold_up_nobody(system):
    host = "HTTP/1.1\r\nHost: localhost\r\n"
    beginnings = [
        f"GET /healthz {host}",
        f"POST /admin/login/ {host}Cookie: csrftoken={'a' * 32}\r\nContent-Length: 999\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\n\r\na=",
        f"GET /static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js {host}\r\n",
    ]
    with ExitStack() as clients:
        for beginning in beginnings * 17:
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", system.port))
            client.sendall(beginning.encode())
        assert [requests.get(f"{system.url}/healthz", timeout=30).status_code for _ in range(8)] == [200] * 8


def test_a_body_that_is_too_large_is_refused_before_it_is_sent_and_also_if_it_is(system):
    with closing(HTTPConnection("127.0.0.1", system.port, timeout=30)) as client:
        client.request("POST", "/api/v1/products/", headers={"Content-Length": str(600 << 20)})
        answer = client.getresponse()
        assert (answer.status, json.load(answer)["type"]) == (413, "client_error")
    with requests.Session() as session:
        assert session.post(f"{system.url}/admin/login/", bytes(9 << 20), timeout=30).status_code == 413
        assert session.get(f"{system.url}/healthz", timeout=30).status_code == 200


def test_a_strangers_upload_is_refused_before_it_is_sent_and_an_analysts_is_taken(system):
    token = system.python(
        "from harness.fixtures.people import People; print((p := People()).token(p.analyst))"
    )
    upload = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": str(400 << 20)}
    for path, claim, status in (
        ("/api/v1/imports/", {}, 401),
        ("/api/v1/imports/", {"Authorization": "Bearer made-up"}, 401),
        ("/admin/files/import/add/", {"Cookie": f"sessionid={'a' * 32}"}, 413),
    ):
        with closing(HTTPConnection("127.0.0.1", system.port, timeout=30)) as client:
            client.request("POST", path, headers=upload | claim)
            assert client.getresponse().status == status
    with closing(HTTPConnection("127.0.0.1", system.port, timeout=30)) as client:
        client.request("POST", "/api/v1/imports/", headers={"Transfer-Encoding": "chunked"})
        client.send(b"%x\r\n" % (400 << 20) + bytes(2 << 20))
        assert client.getresponse().status == 413
    answer = requests.post(
        f"{system.url}/api/v1/imports/",
        {"kind": "results"},
        files={"file": ("large.csv", b"product,batch\n" + b"P,%s\n" % (b"1" * 50) * 60_000)},
        headers={"Authorization": f"Bearer {token.strip()}"},
        timeout=60,
    )
    assert answer.status_code == 201


def test_the_years_numbers_are_ready_before_any_transaction_asks_for_one(system):
    def is_ready():
        with system.sql() as sql:
            return sql.execute("SELECT FROM pg_class WHERE relname LIKE 'number_NC-%'").rowcount == 2

    assert wait_until(is_ready, 60)


def test_a_request_is_logged_as_json_without_its_query(system):
    requests.get(f"{system.url}/no-such-page?note=private")
    assert wait_until(lambda: '"path": "/no-such-page"' in system.output, 30)
    line = next(line for line in system.output.splitlines() if '"path": "/no-such-page"' in line)
    assert json.loads(line)["method"] == "GET"
    assert "private" not in system.output


def test_a_periodic_task_runs_at_the_start(system):
    assert marked_by(system, "daily")


def test_a_hanging_fit_delays_no_other_task_and_is_killed_at_its_time_limit(system):
    enqueue(system, "hang.apply_async(['hanging'], time_limit=3); mark.apply_async(['next'], queue='fits')")
    hanging = marked_by(system, "hanging")
    assert runs_a_task(system) != hanging
    assert marked_by(system, "next") != hanging
    assert wait_until(lambda: not psutil.pid_exists(hanging), 30)


def test_a_second_start_on_the_folder_is_refused(system):
    refused = system.run("serve", "--port", 0, check=False)
    assert refused.returncode == 1
    assert f"already running (process {system.process.pid})" in refused.stderr


def test_every_child_is_restarted_after_a_crash(system):
    assert wait_until(lambda: len(psutil.Process(system.process.pid).children()) == 5, 60)
    restarts = system.output.count("starting it again")
    children = psutil.Process(system.process.pid).children()
    assert len(children) == 5  # Postgres, the web server, two workers and the scheduler.
    for child in children:
        child.kill()
    assert wait_until(
        lambda: system.output.count("starting it again") >= restarts + 5 and is_healthy(system.url), 90
    )
    assert runs_a_task(system)


def test_the_workers_carry_on_after_their_idle_processes_are_killed(system):
    for part in psutil.Process(system.process.pid).children():
        for child in part.children() if part.name() != "postgres" else ():
            child.kill()
    assert runs_a_task(system)


def test_the_workers_carry_on_after_the_database_crashes(system):
    restarts = system.output.count("The database ended")
    next(
        child for child in psutil.Process(system.process.pid).children() if child.name() == "postgres"
    ).kill()
    assert wait_until(lambda: system.output.count("The database ended") > restarts, 90)
    assert runs_a_task(system)
    assert wait_until(lambda: is_healthy(system.url), 90)


@pytest.mark.parametrize("by", [signal.SIGKILL, signal.SIGINT], ids=lambda by: by.name)
def test_stopping_leaves_no_process_and_starting_again_keeps_the_data(system, by):
    key = (system.data_dir / "secret.key").read_text()
    with system.sql() as sql:
        sql.execute("INSERT INTO django_session VALUES (%s, 'kept', now() + interval '1 day')", [by.name])
    processes = system.processes()

    status = system.stop(by)
    if by != signal.SIGKILL:
        assert status == 0
        assert not alive(processes)
    system.start()

    assert not alive(processes)
    assert (system.data_dir / "secret.key").read_text() == key
    with system.sql() as sql:
        kept = sql.execute("SELECT session_data FROM django_session WHERE session_key = %s", [by.name])
        assert kept.fetchall() == [("kept",)]


def test_a_busy_port_is_refused_before_anything_starts():
    other = RunningSystem()
    with socket.create_server(("127.0.0.1", other.port)):
        refused = other.run("serve", "--port", other.port, check=False)
    assert not (other.data_dir / "postgres").exists()
    other.close()
    assert refused.returncode == 1
    assert f"Port {other.port} on 127.0.0.1 cannot be used: Address already in use" in refused.stderr
