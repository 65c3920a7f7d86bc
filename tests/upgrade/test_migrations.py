from pathlib import Path

from harness.first_release import COMMIT, git
from harness.running_system import PROJECT


def test_released_migrations_are_unchanged_byte_for_byte():
    """A package may have moved since, so a migration is found by its name and its content."""
    paths = git("ls-tree", "-r", "--name-only", COMMIT).decode().splitlines()
    released = [path for path in paths if "/migrations/0" in path]
    today = {(path.name, path.read_bytes()) for path in PROJECT.glob("[!.]*/*/migrations/0*.py")}
    assert len(released) == 11
    assert [
        path for path in released if (Path(path).name, git("show", f"{COMMIT}:{path}")) not in today
    ] == []
