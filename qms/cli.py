"""The `qms` command. The work is in `qms.runtime` and in the apps' management commands."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click
from django.core.management import execute_from_command_line

from qms.runtime import Refusal, backup, schema, serving, system
from qms.runtime.folder import DEFAULT, DEFAULT_DEMO, DataFolder
from qms.runtime.processes import exit_on_signal

# Management commands that start no database and create no data folder.
OFFLINE = {"check", "diffsettings", "findstatic", "help", "makemigrations", "spectacular", "version"}
PASS_THROUGH = {"ignore_unknown_options": True}


def _data_dir(default: str = DEFAULT, envvar: str | None = "QMS_DATA_DIR") -> Callable[..., Any]:
    return click.option(
        "--data-dir",
        "folder",
        type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
        default=default,
        envvar=envvar,
        show_default=True,
        callback=lambda context, parameter, path: DataFolder(path),
        help="The folder in which the system keeps its data and keys.",
    )


_port = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
_host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        exit_on_signal(status=1)
        try:
            return super().invoke(ctx)
        except PermissionError as error:
            raise Refusal(f"This user may not use {error.filename}.") from error


@click.group(cls=_Commands)
@click.version_option(package_name="pharma-qms")
def main() -> None:
    """Quality management for pharmaceutical plants."""


@main.command()
@_port
@_data_dir(DEFAULT_DEMO, envvar=None)
def demo(port: int, folder: DataFolder) -> None:
    """Run the whole system on this machine, with an example plant."""
    exit_on_signal(status=0)
    serving.serve(folder, "demo", "127.0.0.1", port)


@main.command()
@_port
@_host
@_data_dir()
def serve(port: int, host: str, folder: DataFolder) -> None:
    """Run the whole system for real use. It uses DATABASE_URL and CELERY_BROKER_URL where they are set."""
    exit_on_signal(status=0)
    serving.serve(folder, system.real_kind(), host, port)


@main.command()
@click.argument("part", type=click.Choice(["setup", "web", "worker", "fits", "scheduler"]))
@_port
@_host
@_data_dir()
def run(part: str, port: int, host: str, folder: DataFolder) -> None:
    """Run one part of the system, as a container does. `setup` migrates, then ends."""
    if not (os.environ.get("DATABASE_URL") and os.environ.get("CELERY_BROKER_URL")):
        raise Refusal(
            "Separate parts need DATABASE_URL and CELERY_BROKER_URL. Without them, use `qms serve`."
        )
    serving.run_part(folder, part, host, port)


@main.command("import", context_settings=PASS_THROUGH, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="KIND FILE --user NAME [--dry-run]")
@_data_dir()
def import_(arguments: tuple[str, ...], folder: DataFolder) -> None:
    """Import results, observations, nonconformances or specifications from a file."""
    if not arguments or _asks_for_help(arguments):
        click.echo("Usage: qms import KIND FILE --user NAME [--dry-run] [--data-dir D] [options]\n")
        _django(["import_file", "--help"])
    with _existing(folder):
        schema.require_migrated()
        _django(["import_file", *arguments])


@main.command()
@_data_dir()
def verify(folder: DataFolder) -> None:
    """Check the audit trail, the signatures and the stored files."""
    with _existing(folder):
        schema.require_migrated()
        _django(["verify"])


@main.command()
@click.argument("source", required=False)
@click.option("--none", is_flag=True, help="Stop using an encoder, and match spelling only.")
@_data_dir()
def encoder(source: str | None, none: bool, folder: DataFolder) -> None:
    """Match reports by meaning, with the ONNX sentence model at SOURCE: a hub name or a folder."""
    if bool(source) == none:
        raise click.UsageError("Give a SOURCE, such as Xenova/all-MiniLM-L6-v2, or else --none.")
    with _existing(folder):
        schema.require_migrated()
        _django(["use_encoder", *([source] if source else [])])


@main.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_data_dir()
def back_up(file: Path, folder: DataFolder) -> None:
    """Copy the records and keys into FILE."""
    with _existing(folder):
        backup.back_up(folder, file)
    click.echo(f"Wrote {file}. It holds the records and their keys: keep it private.")


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_data_dir()
def restore(file: Path, folder: DataFolder) -> None:
    """Copy a backup into a new data folder, then verify it."""
    with backup.restored(folder, file):
        click.echo(f"Restored {file} into {folder.path}.")
        _django(["verify"])


@main.command(context_settings=PASS_THROUGH, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@_data_dir()
def manage(arguments: tuple[str, ...], folder: DataFolder) -> None:
    """Run any Django management command on a data folder."""
    if not arguments or arguments[0] in {*OFFLINE, "--version"} or _asks_for_help(arguments):
        os.environ["QMS_DATA_DIR"] = str(folder.path)
        system.set_django_up()
        _django(arguments)
        return
    is_new = folder.kind is None and system.real_kind() == "embedded"
    system.load_settings(folder, system.kind_for_command(folder))
    with system.database(folder):
        if is_new and arguments[0] != "migrate":
            schema.migrate()
        _django(arguments)


def manage_py() -> None:
    """Be Django's own `manage.py` on a DATABASE_URL; without one, use the data folder's database."""
    if os.environ.get("DATABASE_URL"):
        _django(sys.argv[1:])
    else:
        main(["manage", *sys.argv[1:]], prog_name="manage.py")


@contextmanager
def _existing(folder: DataFolder) -> Iterator[None]:
    system.require_system(folder)
    system.load_settings(folder, system.kind_for_command(folder))
    with system.database(folder):
        yield


def _asks_for_help(arguments: Sequence[str]) -> bool:
    return "--help" in arguments or "-h" in arguments


def _django(arguments: Sequence[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "qms.settings")
    with schema.as_owner() if list(arguments[:1]) == ["migrate"] else nullcontext():
        execute_from_command_line(["qms manage", *arguments])
