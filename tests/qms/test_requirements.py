import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.running_system import PROJECT


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    lines = (PROJECT / "requirements.txt").read_text().splitlines()
    pins = {canonicalize_name(line.split("==")[0]): line.split("==")[1] for line in lines if "==" in line}
    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier, needed
