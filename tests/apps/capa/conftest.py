import pytest
from django.core.files.base import ContentFile

from apps.capa.models import Advisor
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import import_now
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from harness.fixtures.people import proof
from harness.past_cases import PAST_CASES


@pytest.fixture
def load(people):
    def load(text, history_from="Legacy", **more):
        file = ContentFile(text.encode(), "cases.csv")
        record = upload_file(
            people.analyst, kind="nonconformances", file=file, history_from=history_from, **more
        )
        return import_now(people.analyst, record)

    return load


@pytest.fixture
def worked(django_capture_on_commit_callbacks):
    """`with worked():` runs the background tasks that the block enqueues."""
    return lambda: django_capture_on_commit_callbacks(execute=True)


@pytest.fixture
def candidate(load, people):
    assert load(PAST_CASES).problems == []
    return fit_now(people.analyst, Advisor.current(), plugin="iterative_knn")


@pytest.fixture
def advisor(candidate, people):
    return approve_version(people.qa, candidate, proof=proof(people.qa))
