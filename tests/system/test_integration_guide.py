import os
import re
import subprocess
import sys

from harness.running_system import PROJECT


def test_the_guides_examples_run_as_written(demo_system):
    guide = (PROJECT / "docs" / "integrators" / "api.md").read_text()
    variables = os.environ | {"QMS": demo_system.url, "TOKEN": demo_system.users["lims"]["token"]}
    printed = {}
    for language, command in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        examples = "\n".join(re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL))
        done = subprocess.run(
            [*command, examples], env=variables, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        printed[language] = done.stdout
    assert '"reported":"99.5","verdict":"pass"' in printed["sh"]
    assert len(printed["python"].splitlines()) >= 3
