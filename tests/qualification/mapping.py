"""Reads the requirements, and the tests that show each, from docs/qa/validation.md."""

import re
from dataclasses import dataclass

DOCUMENT = "docs/qa/validation.md"


@dataclass(frozen=True)
class Requirement:
    title: str
    text: str
    tests: list[str]
    """As pytest names them: FILE::FUNCTION."""


def requirements(project):
    """Each `###` heading is one. A bullet under it names a file and some of its tests, or none to mean all."""
    found = []
    document = (project / DOCUMENT).read_text(encoding="utf-8")
    for title, body in re.findall(r"^### (.+?)\n(.*?)(?=^#|\Z)", document, re.MULTILINE | re.DOTALL):
        text, *bullets = re.split(r"^- ", body, flags=re.MULTILINE)
        tests = []
        for bullet in bullets:
            file, *names = re.findall(r"`([^`]+)`", bullet)
            tests += [f"{file}::{name}" for name in names or defined_in(project / file) or ["*"]]
        found.append(Requirement(title, " ".join(text.split()), tests))
    return found


def defined_in(file):
    source = file.read_text(encoding="utf-8") if file.is_file() else ""
    return re.findall(r"^def (test_\w+)", source, re.MULTILINE)


def exists(project, test):
    file, name = test.split("::")
    return name in defined_in(project / file)
