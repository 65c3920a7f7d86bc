"""`make qualify`: runs the tests that docs/qa/validation.md names, and writes a dated report.

Given paths, it runs those instead: `tests` is the whole suite.
"""

import platform
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

from harness.running_system import PROJECT
from qms.runtime import binaries
from tests.qualification.mapping import DOCUMENT, exists, requirements

PASSED, NOT_SHOWN, SITES_DUTY = "passed", "NOT SHOWN", "the site's duty"
OUTCOMES = {"failure": "FAILED", "error": "FAILED", "skipped": "SKIPPED"}


def run(project, tests, options):
    """Return the outcomes of each test's cases, and pytest's exit status."""
    outcomes = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.xml")
        command = [sys.executable, "-m", "pytest", f"--junit-xml={results}", *options, *tests]
        status = subprocess.run(command, cwd=project).returncode
        for case in ElementTree.parse(results).iter("testcase"):
            name = case.get("name", "").partition("[")[0].partition("@")[0]  # A parameter, an xdist group.
            outcome = next((OUTCOMES[part.tag] for part in case if part.tag in OUTCOMES), PASSED)
            outcomes[f"{case.get('classname', '').replace('.', '/')}.py::{name}"][outcome] += 1
    return outcomes, status


def qualify(project, options=(), paths=()):
    """Return the report, and whether every test that it names ran and passed."""
    started, wanted = datetime.now(UTC), requirements(project)
    facts = {"Started": f"{started:%Y-%m-%d %H:%M:%S} UTC", **what_is_tested(project)}
    named = sorted({test for requirement in wanted for test in requirement.tests})
    present = [test for test in named if exists(project, test)]
    outcomes, status = run(project, paths or present, options)

    def told(test):
        counted = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes[test].items()))
        return counted or ("NOT RUN" if test in present else "MISSING")

    def verdict(requirement):
        if not requirement.tests:
            return SITES_DUTY
        return PASSED if all(set(outcomes[test]) == {PASSED} for test in requirement.tests) else NOT_SHOWN

    verdicts = Counter(map(verdict, wanted))
    is_passed = status == 0 and NOT_SHOWN not in verdicts
    facts |= {
        "Requirements": ", ".join(f"{outcome}: {count}" for outcome, count in verdicts.items()),
        "Tests": f"{len(named)}, with {sum(cases.total() for cases in outcomes.values())} cases",
        "pytest's exit status": status,
        "Outcome": PASSED if is_passed else "NOT PASSED",
    }
    lines = [
        "# Qualification report\n",
        f"The requirements are those of {DOCUMENT}. This supports a site's validation, and does not replace it.\n",
        "| | |\n|---|---|",
        *(f"| {name} | {value} |" for name, value in facts.items()),
    ]
    for requirement in wanted:
        lines += [f"\n## {requirement.title}: {verdict(requirement)}\n", requirement.text]
        if requirement.tests:
            lines += ["\n| Test | Cases |\n|---|---|", *(f"| `{t}` | {told(t)} |" for t in requirement.tests)]
    return "\n".join(lines) + "\n", is_passed


def what_is_tested(project):
    def output(*command):
        return subprocess.run(command, cwd=project, capture_output=True, text=True).stdout.strip()

    commit = "unknown: not a git checkout"
    if (project / ".git").exists():
        changes = ", with uncommitted changes" if output("git", "status", "--porcelain") else ""
        commit = output("git", "rev-parse", "HEAD") + changes
    return {
        "Version": version("pharma-qms"),
        "Commit": commit,
        "Platform": platform.platform(),
        "Python": platform.python_version(),
        "Postgres": output(binaries.server(binaries.OLDEST_VERSION, or_later=True) / "postgres", "--version"),
    }


def main():
    file = PROJECT / "test-results" / f"qualification-{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}.md"
    report, is_passed = qualify(PROJECT, ["--numprocesses=2"], sys.argv[1:])
    file.parent.mkdir(exist_ok=True)
    file.write_text(report, encoding="utf-8")
    print(f"{'Passed' if is_passed else 'NOT PASSED'}: {file}")
    return int(not is_passed)


if __name__ == "__main__":
    sys.exit(main())
