"""Release 0.1.0, taken from git's history and run on today's libraries."""

import io
import subprocess
import tarfile
import tomllib

from harness.fixtures.prerequisites import missing
from harness.running_system import PROJECT, RunningSystem

COMMIT = "7fbaee6"


def git(*arguments):
    done = subprocess.run(["git", "-C", PROJECT, *arguments], capture_output=True)
    if done.returncode:
        missing(f"This needs the repository's history, back to {COMMIT}: {done.stderr.decode()}")
    return done.stdout


def unpack(folder):
    """Write its code into `folder`, as if installed there."""
    with tarfile.open(fileobj=io.BytesIO(git("archive", COMMIT))) as archive:
        archive.extractall(folder, filter="data")
    # Of two installed copies of one package, the first on the path supplies the plugins.
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    metadata = folder / "pharma_qms-0.1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: pharma-qms\nVersion: 0.1.0\n")
    plugins = "".join(
        f"{name} = {target}\n" for name, target in project["entry-points"]["qms.plugins"].items()
    )
    (metadata / "entry_points.txt").write_text(f"[qms.plugins]\n{plugins}")
    # It asked chardet for a file's encoding, which today's product need not install. The test's one file is ASCII.
    (folder / "chardet.py").write_text("def detect(*sample, **options):\n    return {'encoding': 'utf-8'}\n")


def first_release(code, data_dir):
    system = RunningSystem("demo", data_dir=data_dir, env={"PYTHONPATH": str(code)})
    system.working_dir = code  # Python looks there first, so it must not be today's checkout.
    return system
