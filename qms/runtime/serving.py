"""The parts of a running system, together on one machine or one at a time."""

import io
import json
from collections.abc import Callable
from functools import partial

import click
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import SystemCheckError

from qms.celery import QUEUES
from qms.runtime import Refusal, schema, system, workers
from qms.runtime.folder import DEMO_CREDENTIALS, DataFolder
from qms.runtime.supervisor import Supervisor, run_apart
from qms.runtime.web import Port, WebServer


def serve(folder: DataFolder, kind: str, host: str, port_number: int) -> None:
    if folder.kind:
        folder.claim(kind)
    with system.exclusively(folder):
        port = Port(host, port_number)
        folder.require_whole()
        with system.making_database(folder, kind):
            system.use_folder(folder, kind, port.url)
            click.echo(f"Starting the system in {folder.path} …")
            _check()
        with system.database(folder, to_serve=True) as postgres:
            run_apart("Setting up", set_up)
            port.listen()
            jobs: dict[str, Callable[[], object]] = {
                "web server": lambda: WebServer(port).run(),
                **{f"{queue} worker": partial(workers.run_worker, queue) for queue in QUEUES},
                "scheduler": workers.run_scheduler,
            }
            Supervisor(jobs, postgres).run(port.is_healthy, partial(_announce, folder))


def run_part(folder: DataFolder, part: str, host: str, port_number: int) -> None:
    system.load_settings(folder, "external")
    _check()
    with system.database(folder):
        if part == "setup":
            set_up()
            return
        schema.require_migrated()
    if part == "web":
        port = Port(host, port_number)
        port.listen()
        WebServer(port).run()
    elif part == "scheduler":
        workers.run_scheduler()
    else:
        workers.run_worker("fits" if part == "fits" else "default")


def set_up() -> None:
    schema.migrate()
    call_command("build_demo" if settings.IS_DEMO else "first_run")


def _check() -> None:
    """Run Django's checks, which also loads every page's code before the processes are forked."""
    try:
        call_command("check", stdout=io.StringIO())
    except SystemCheckError as error:
        raise Refusal(str(error)) from error


def _announce(folder: DataFolder) -> None:
    click.echo(f"\nReady at {settings.SITE_URL}/  (Ctrl-C stops it)")
    if settings.IS_DEMO:
        credentials = folder.path / DEMO_CREDENTIALS
        click.echo(f"\n  {'User':<10}Password")
        for name, account in json.loads(credentials.read_text())["users"].items():
            click.echo(f"  {name:<10}{account['password'] or '(API token only)'}")
        click.echo(f"\nThese and the API tokens are in {credentials}")
