from collections import defaultdict
from types import ModuleType

import pytest
from django.contrib import admin
from django.urls import path

import tests.frame.model_versions.probe.plugins  # noqa: F401  Once imported, it needs no trial process.
from apps.products.services.catalogue import create_product
from frame import registry
from frame.model_versions.installed import installed
from frame.model_versions.services import loading
from frame.model_versions.services.fitting import fit_now, request_fit
from frame.model_versions.services.versions import approve_version
from frame.model_versions.steps import register_subject
from harness.fixtures.people import proof
from qms import urls
from tests.frame.model_versions.probe.packages import SCRIPTED, write_package
from tests.frame.model_versions.probe.subject import PRODUCTS


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Add a package of plugins, as if the process had been restarted."""
    monkeypatch.syspath_prepend(tmp_path)

    def add(name, **plugins):
        write_package(tmp_path, name, **plugins)
        installed.cache_clear()

    yield add
    installed.cache_clear()


@pytest.fixture
def subject(people, install, monkeypatch):
    install("probe", scripted=SCRIPTED)
    monkeypatch.setattr(loading, "_loaded", {})
    copied = {kind: list(hooks) for kind, hooks in registry._hooks.items()}
    monkeypatch.setattr(registry, "_hooks", defaultdict(list, copied))
    register_subject(PRODUCTS)
    yield create_product(people.analyst, code="P1", name="Tablets")
    request_fit.steps.pop()


@pytest.fixture
def subject_pages(subject, settings):
    """Give products the address of a subject's step, for this test alone."""
    urlconf = ModuleType("urls")
    others = [entry for entry in urls.urlpatterns if getattr(entry, "namespace", "") != "admin"]
    urlconf.urlpatterns = [path("admin/", admin.site.urls), *others]
    settings.ROOT_URLCONF = urlconf


@pytest.fixture
def fit(people, subject):
    def candidate(by=None, seed=0, **parameters):
        return fit_now(by or people.analyst, subject, plugin="scripted", parameters=parameters, seed=seed)

    return candidate


@pytest.fixture
def approve(people):
    return lambda version: approve_version(people.qa, version, proof=proof(people.qa))
