"""An account for each role, and clients that act as one."""

import pytest
from django.test import Client
from rest_framework.test import APIClient

from apps.records import workflow
from apps.records.models import Scope, User
from apps.records.roles import Role
from apps.records.services.accounts import create_account
from apps.records.services.acting import system_user
from apps.records.services.signing import Proof
from apps.records.services.tokens import issue_token

PASSWORD = "correct horse battery"
ROLES = {
    "reporter": Role.REPORTER,
    "analyst": Role.ANALYST,
    "qa": Role.QA,
    "qa2": Role.QA,
    "auditor": Role.AUDITOR,
    "lims": Role.LAB_SYSTEM,
    "admin": Role.ADMINISTRATOR,
}


class People:
    """`people.qa`, `people.analyst` and so on, each made on first use."""

    def __getattr__(self, name):
        if name not in ROLES:
            raise AttributeError(name)
        account = User.objects.filter(username=name).first() or self._create(name)
        setattr(self, name, account)
        return account

    def _create(self, name):
        account = create_account(
            system_user("tests"),
            username=name,
            full_name=f"Test {name}",
            email=f"{name}@plant.example",
            roles=[ROLES[name]],
            password="" if name == "lims" else PASSWORD,
        )
        User.objects.filter(pk=account.pk).update(must_change_password=False)
        account.refresh_from_db()
        return account

    def token(self, user, scopes=(Scope.ALL,)):
        maker = user if user.is_staff else self.admin
        return issue_token(maker, account=user, name="test", scopes=list(scopes), days=1).secret


def proof(user):
    return Proof(user.pk)


def take_step(client, record, step, **fields):
    """Post a step's page as a browser would that had just opened it, signing where it asks."""
    defaults = {"revision": workflow.revision(record), "password": PASSWORD}
    return client.post(record.url(step), defaults | fields)


@pytest.fixture
def people(db):
    return People()


@pytest.fixture
def pages_as():
    def log_in(user):
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return log_in


@pytest.fixture
def api_as(people):
    def authorise(user, scopes=(Scope.ALL,)):
        client = APIClient(headers={"Authorization": f"Bearer {people.token(user, scopes)}"})
        client.default_format = "json"
        return client

    return authorise
