from dataclasses import replace

import numpy as np
import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction
from pydantic import Field, create_model

from frame.audit.verification import verify
from frame.model_versions.failures import PluginFailure
from frame.model_versions.installed import installed
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.loading import load_model
from frame.model_versions.services.versions import approve_version, discard_version, retire_version
from frame.model_versions.subjects import SubjectType
from frame.records.models import Chunk, Signature, StoredFile
from frame.records.refusals import Refused
from harness.fixtures.people import proof
from tests.frame.model_versions.probe.plugins import Script, Scripted
from tests.frame.model_versions.probe.subject import PRODUCTS


def test_approval_is_signed_and_retires_the_version_in_use(subject, fit, approve, monkeypatch):
    calls = []
    hooked = replace(
        PRODUCTS,
        on_approved=lambda user, version: calls.append(("approved", version.number)),
        on_retired=lambda user, version: calls.append(("retired", version.number)),
    )
    monkeypatch.setattr(SubjectType, "find", lambda model: hooked)
    first, second = approve(fit()), approve(fit(seed=1))
    first.refresh_from_db()
    assert (first.status, first.retired_at) == ("retired", second.approved_at)
    assert ModelVersion.in_use(subject) == second
    assert calls == [("approved", 1), ("retired", 1), ("approved", 2)]
    assert second.state_hash in Signature.of(second).get(meaning="Model approved for use").snapshot
    assert verify() == []


def test_an_approval_that_the_subject_refuses_changes_nothing(subject, fit, approve, monkeypatch):
    def refuse(user, version):
        raise Refused("The set-up has changed.")

    first = approve(fit())
    monkeypatch.setattr(SubjectType, "find", lambda model: replace(PRODUCTS, on_approved=refuse))
    with pytest.raises(Refused, match="set-up has changed"):
        approve(fit(seed=1))
    assert ModelVersion.in_use(subject) == first


def test_only_qa_approves_and_never_a_fit_that_they_asked_for(people, fit, approve):
    version = fit(by=people.qa)
    with pytest.raises(Refused, match="your own work"):
        approve(version)
    with pytest.raises(PermissionDenied):
        approve_version(people.analyst, version, proof=proof(people.analyst))
    assert approve_version(people.qa2, version, proof=proof(people.qa2)).status == "approved"


def test_a_selection_is_never_put_into_use(people, subject, approve):
    with pytest.raises(Refused, match="a study"):
        approve(fit_now(people.analyst, subject, plugin="divergence_selector"))


def test_a_retired_version_stays_retired_and_can_still_be_reproduced(people, subject, fit, approve):
    version = retire_version(people.qa, approve(fit()), reason="Drifted.", proof=proof(people.qa))
    assert ModelVersion.in_use(subject) is None
    with pytest.raises(Refused, match="is taken at: “Candidate”"):
        approve(version)
    with pytest.raises(Refused, match="is taken at: “Candidate”"):
        discard_version(people.qa, version, reason="Tidying.")
    assert [grade.label for grade in load_model(version).grade(np.array([[99], [91]]))] == ["good", "bad"]
    assert verify() == []


def test_discarding_deletes_the_state_and_keeps_the_report(people, fit):
    version = discard_version(people.analyst, fit(), reason="Too few cards.")
    assert not StoredFile.objects.exists() and not Chunk.objects.exists()
    assert version.report["warnings"] == ["Few cards."]
    with pytest.raises(PluginFailure, match="was discarded"):
        load_model(version)


@pytest.mark.parametrize(
    ("number", "change"),
    [
        (1, {"parameters": {}}),
        (1, {"report": {}}),
        (1, {"settings": {}}),
        (1, {"state": None}),
        (1, {"status": "candidate"}),
        (1, {"approved_at": None}),
        (2, {"status": "approved"}),
        (2, {"seed": 9}),
    ],
)
def test_postgres_refuses_to_change_a_version_or_to_have_two_in_use(number, change, fit, approve):
    approve(fit())
    fit(seed=1)
    with pytest.raises(DatabaseError), transaction.atomic():
        ModelVersion.objects.filter(number=number).update(**change)


def test_a_process_loads_a_model_once_and_follows_a_change_of_version(fit, django_assert_num_queries):
    first, second = fit(seed=1), fit(seed=2)
    model = load_model(first)
    with django_assert_num_queries(0):
        assert load_model(first) is model
    assert load_model(second).state.values == {"seed": 2}


def test_a_damaged_state_is_neither_loaded_nor_approved(fit, approve):
    version = fit()
    Chunk.objects.create(file=version.state, index=1, content=b"extra")
    with pytest.raises(PluginFailure, match="does not match its hash"):
        load_model(version)
    with pytest.raises(Refused, match="does not match its hash"):
        approve(version)


@pytest.mark.parametrize("change", ["is not installed", "changed its state format", "no longer takes"])
def test_a_model_whose_plugin_changed_says_so_and_never_guesses(
    change, people, fit, approve, pages_as, monkeypatch
):
    in_use, candidate = approve(fit()), fit(seed=1)
    load_model(in_use)
    if change == "is not installed":
        monkeypatch.delitem(installed(), "scripted")
    elif change == "changed its state format":
        monkeypatch.setattr(Scripted, "state_format", 2)
    else:
        stricter = create_model("Stricter", __base__=Script, accuracy=(float, Field(50, le=60)))
        monkeypatch.setattr(Scripted, "parameters_model", stricter)
    with pytest.raises(PluginFailure, match=change):
        load_model(in_use)
    with pytest.raises(Refused, match=change):
        approve(candidate)
    for address in (in_use.get_absolute_url(), "/admin/plugins/installed/"):
        assert change in pages_as(people.qa).get(address).text


def test_a_new_release_with_the_same_state_format_runs_older_models(fit, monkeypatch):
    version = fit()
    monkeypatch.setattr(Scripted, "version", "1.1")
    assert load_model(version).state.values == {"seed": 0}
