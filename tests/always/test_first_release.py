"""The walks bite: with no hint of where to look, they find three faults that 0.1.0 was released with."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.first_release import unpack

HERE = Path(__file__).parent
ITS_PRODUCT_MODULE = """
from harness.fixtures.people import workflow

revision, steps_of = workflow.revision, workflow.steps_of

def form_of(step, record, user, *data):
    return step.form(*data, record=record, user=user)

def is_offered(step, record, user):
    return user.has_role(*step.roles) and step.when(record, user)
"""


@pytest.mark.long
def test_walks_find_the_inconclusive_release_the_buried_case_and_the_reviews_none(tmp_path):
    unpack(tmp_path)
    walks = shutil.copytree(HERE, tmp_path / "tests/always")
    (walks / "product.py").write_text(ITS_PRODUCT_MODULE)
    its_fixtures = next(tmp_path.glob("tests/*/people.py")).parent
    shutil.copytree(its_fixtures, tmp_path / "harness/fixtures")
    (tmp_path / "harness/__init__.py").touch()
    hunt = subprocess.run(
        [sys.executable, "-m", "pytest", "-qs", walks / "hunt.py"],
        cwd=tmp_path,
        env={
            name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "PYTHONPATH"))
        },
        capture_output=True,
        text=True,
    )
    print(hunt.stdout)
    assert hunt.returncode == 0, hunt.stdout + hunt.stderr
    for words in ("no retest plan whose retests all passed", "alone ended", "the review says “None."):
        assert words in hunt.stdout
