"""docker-compose.yml's topology as plain processes, with that file's own commands and variables.

Postgres listens on TCP and asks for passwords, Redis stands in for Valkey, and there are two web servers and
two workers. `parts` holds each process, for a test to `kill` and `start_part` again.
"""

import re
import secrets
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import redis
import yaml

from harness.running_system import PROJECT, RunningSystem, environment, free_port, is_healthy, spawn
from qms.runtime import binaries
from qms.runtime.folder import RECORDS_DATABASE, SUPERUSER, DataFolder
from qms.runtime.postgres import Postgres
from qms.runtime.processes import wait_until

PASSWORDS = ("POSTGRES_PASSWORD", "QMS_OWNER_PASSWORD", "QMS_APP_PASSWORD", "QMS_BROKER_PASSWORD")
PARTS = ("web", "web 2", "worker", "worker 2", "fits", "scheduler")


def compose_services(variables):
    text = (PROJECT / "docker-compose.yml").read_text()
    return yaml.safe_load(re.sub(r"\$\{(\w+):\?[^}]*\}", lambda match: variables[match[1]], text))["services"]


class DatabaseServer(Postgres):
    """A site's own server, set up by deploy/create-roles.sql alone."""

    def __init__(self, path, passwords):
        super().__init__(DataFolder(path), throwaway=True)
        self.passwords = passwords
        self.settings |= {"listen_addresses": "127.0.0.1", "port": free_port()}
        self.settings |= {"fsync": "on", "full_page_writes": "on"}
        self.folder.create()
        self.create_cluster()
        rules = "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.folder.cluster / "pg_hba.conf").write_text(rules)

    def _create_databases(self):
        if not self._answers(RECORDS_DATABASE):
            address = f"host={self.folder.socket_dir} port={self.settings['port']} user={SUPERUSER}"
            command = [
                binaries.find("psql")[1],
                "-Xq",
                "--file",
                PROJECT / "deploy/create-roles.sql",
                address,
            ]
            subprocess.run(command, env=environment(self.passwords), check=True)


class ComposeSystem(RunningSystem):
    def __init__(self, *, env=None, parts=PARTS):
        super().__init__()
        self.part_names = parts
        self.passwords = {name: f"p{secrets.token_hex(12)}" for name in PASSWORDS}
        self.services = compose_services(self.passwords)
        self.postgres = DatabaseServer(self.scratch / "server", self.passwords)
        self.ports = {"web": self.port, "web 2": free_port(), "valkey": free_port()}
        self.urls = [f"http://127.0.0.1:{self.ports[name]}" for name in parts if name.startswith("web")]
        site = {"QMS_SITE_URL": self.url, "QMS_DATA_DIR": str(self.data_dir), "QMS_WEB_PROCESSES": "1"}
        self.overrides = site | (env or {})
        self.env = self._variables("setup")
        self.parts = {}

    def start(self, timeout=120):
        self.start_servers()
        self.log.write_text(self.run(*self.services["setup"]["command"][1:]).stdout)
        for name in self.part_names:
            self.start_part(name)
        if not wait_until(lambda: all(map(is_healthy, self.urls)), timeout):
            raise RuntimeError(f"The system did not become ready:\n{self.output}")
        return self

    def start_servers(self):
        if self.postgres.has_ended():
            self.postgres.start()
            self.start_part("valkey")

    def processes_of(self, name):
        """The process of a part or of "postgres", and every one under it."""
        process = psutil.Process(self._process(name).pid)
        return [process, *process.children(recursive=True)]

    def kill(self, name):
        for process in self.processes_of(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process(name).wait()

    def start_part(self, name):
        if name == "postgres":
            self.postgres.start()
            return
        service = name.split()[0]
        program, *words = self.services[service]["command"]
        if service == "valkey":
            command = ["redis-server", *words, "--bind", "127.0.0.1", "--port", self.ports[name]]
            self.parts[name] = spawn(command, self.scratch / "broker.log")
            wait_until(self._broker_answers, 30)
            return
        here = {"0.0.0.0": "127.0.0.1", "8000": self.ports.get(name)}
        command = [sys.executable, "-m", program, *(here.get(word, word) for word in words)]
        self.parts[name] = spawn(command, self.log, self._variables(service))

    def stop(self):
        broker = [self.parts.pop("valkey")] if "valkey" in self.parts else []
        for processes in (self.parts.values(), broker):
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait(120)
        self.postgres.stop()

    def close(self):
        self.stop()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def sql(self):
        return self.postgres.connect(RECORDS_DATABASE)

    def every_worker_listens(self):
        """Whether each has asked the present broker for a task."""
        with redis.from_url(self.env["CELERY_BROKER_URL"]) as client:
            listening = [each for each in client.client_list() if each["cmd"] == "brpop"]
        return len(listening) == sum(name.startswith(("worker", "fits")) for name in self.part_names)

    def _process(self, name):
        return self.postgres.process if name == "postgres" else self.parts[name]

    def _variables(self, service):
        return {
            name: value.replace("postgres:5432", f"127.0.0.1:{self.postgres.settings['port']}").replace(
                "valkey:6379", f"127.0.0.1:{self.ports['valkey']}"
            )
            for name, value in self.services[service]["environment"].items()
        } | self.overrides

    def _broker_answers(self):
        with suppress(redis.ConnectionError), redis.from_url(self.env["CELERY_BROKER_URL"]) as client:
            return client.ping()
