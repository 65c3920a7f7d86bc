from harness.running_system import PROJECT
from tests.upgrade.first_release import COMMIT, git


def test_released_migrations_are_unchanged_byte_for_byte():
    """A package may have moved since, so a migration is found by its app's folder and its own name."""
    paths = git("ls-tree", "-r", "--name-only", COMMIT).decode().splitlines()
    released = [path for path in paths if "/migrations/0" in path]
    assert len(released) == 11
    for path in released:
        (today,) = PROJECT.glob("[!.]*/" + path.partition("/")[2])
        assert today.read_bytes() == git("show", f"{COMMIT}:{path}"), path
