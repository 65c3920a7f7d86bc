import re
import sys
import tomllib
from importlib import metadata
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.running_system import PROJECT

DECLARED = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
PACKAGES = ["analytics", "apps", "frame", "qms"]


def source_files():
    files = (path for package in PACKAGES for path in (PROJECT / package).rglob("*"))
    return [path for path in files if path.is_file() and "__pycache__" not in path.parts]


def brought_in_by(requirements, extras=()):
    """Return the names of these distributions, and of all that pip installs with them."""
    names = set()
    for needed in map(Requirement, requirements):
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            names |= {canonicalize_name(needed.name)}
            names |= brought_in_by(metadata.requires(needed.name) or [], needed.extras)
    return names


def test_every_dependency_is_pinned_within_its_range():
    lines = (PROJECT / "requirements.txt").read_text().splitlines()
    pins = {canonicalize_name(line.split("==")[0]): line.split("==")[1] for line in lines if "==" in line}
    for needed in map(Requirement, DECLARED["dependencies"] + DECLARED["optional-dependencies"]["dev"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier, needed


def test_the_product_imports_nothing_that_comes_only_with_the_development_tools():
    installed = brought_in_by(DECLARED["dependencies"])
    assert "pytest" not in installed
    available = {*PACKAGES, *sys.stdlib_module_names} | {
        module
        for module, owners in metadata.packages_distributions().items()
        if installed.intersection(map(canonicalize_name, owners))
    }
    imports = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?:$| as |  #))", re.MULTILINE)
    imported = {
        "".join(found)
        for path in source_files()
        if path.suffix == ".py"
        for found in imports.findall(path.read_text())
    }
    assert "django" in imported
    assert imported - available == set()


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    (wheel,) = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {path.relative_to(PROJECT).as_posix() for path in source_files()}
    assert {"html", "css", "js", "svg", "sql", "typ", "pyi"} <= {name.rpartition(".")[2] for name in packed}
