import ast
import subprocess
import sys

from harness.running_system import PROJECT, environment
from tests.example_packages import EXAMPLES, install_example

EXAMPLE = EXAMPLES / "internal_audits"


def test_installed_by_pip_it_passes_its_own_tests(tmp_path):
    """Apps are found at start-up, so they run in a process of their own."""
    install_example(tmp_path, "internal_audits")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-c", "pyproject.toml", "-p", "no:cacheprovider", EXAMPLE],
        cwd=PROJECT,
        env=environment({"PYTHONPATH": f"{PROJECT}:{tmp_path}"}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 passed" in done.stdout


def test_of_the_product_it_imports_only_the_sdk():
    sources = (EXAMPLE / "qms_audits").glob("*.py")
    lines = [line for path in sources for line in ast.walk(ast.parse(path.read_bytes()))]
    modules = {
        f"{line.module}.{alias.name}"
        for line in lines
        if isinstance(line, ast.ImportFrom)
        for alias in line.names
    }
    modules |= {alias.name for line in lines if isinstance(line, ast.Import) for alias in line.names}
    assert "qms.sdk" in modules
    assert not [name for name in modules if not name.startswith(("django.", "qms.sdk", "qms_audits."))]
