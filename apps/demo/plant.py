"""What every story of the example plant shares: its people, its lists, its clock and its dice."""

import csv
import io
import secrets
import tomllib
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

from django.contrib.auth.hashers import make_password
from django.core.files.base import ContentFile

from apps.capa.models import ListEntry, Nonconformance
from apps.capa.names import REPORT_NONCONFORMANCES
from apps.complaints.names import LOG_COMPLAINTS, SEND_SHIPMENTS
from apps.demo.calendar import Calendar
from apps.inspections.names import SEND_RESULTS
from apps.products.models import Product
from apps.products.names import CREATE_BATCHES
from apps.streams.names import SEND_OBSERVATIONS
from frame.accounts.tokens import issue_token
from frame.imports.services.preparing import upload_file
from frame.imports.services.reconciling import reconcile_import
from frame.imports.services.running import import_now
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from frame.records.acting import acting, save, system_user
from frame.records.models import Record, Scope, User
from frame.records.roles import Role
from frame.records.signing import Proof

ACCOUNTS = {
    "admin": ("Demo administrator", Role.ADMINISTRATOR),
    "reporter": ("Demo reporter", Role.REPORTER),
    "analyst": ("Demo analyst", Role.ANALYST),
    "qa": ("Demo QA officer", Role.QA),
    "qa2": ("Demo QA manager", Role.QA),
    "auditor": ("Demo auditor", Role.AUDITOR),
    "lims": ("Demo lab system", Role.LAB_SYSTEM),
}
LAB_SCOPES = [Scope.READ, CREATE_BATCHES, SEND_RESULTS, SEND_OBSERVATIONS, REPORT_NONCONFORMANCES]
LAB_SCOPES += [LOG_COMPLAINTS, SEND_SHIPMENTS]
REVIEWED: dict[str, Any] = {
    "record_reviewed": True,
    "trail_reviewed": True,
    "trail_comment": "Each is explained. The example's past was entered in one go, so its results count as late.",
}
DAYS = 730


class Plant:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.calendar = Calendar(DAYS)
        self.products: dict[str, Product] = {}
        self.credentials: dict[str, dict[str, str | None]] = {}
        self.users: dict[str, User] = {}
        self.states: dict[str, dict[str, float]] = {}
        """The true quality of each batch, by its number."""
        self.shifts: dict[tuple[str, str], float] = {}
        """How far a change has moved a test, in standard deviations, by the codes of the product and the test."""
        self.unsolved: dict[str, Nonconformance] = {}
        """The last case of each kind of incident whose cause was left in place."""
        for name in ACCOUNTS:
            self._add_account(name)
        self.analyst, self.qa, self.qa2 = (self.users[name] for name in ("analyst", "qa", "qa2"))
        self._entries = {(entry.pick_list, entry.label): entry for entry in ListEntry.objects.all()}

    def _add_account(self, name: str) -> None:
        full_name, role = ACCOUNTS[name]
        is_person = role != Role.LAB_SYSTEM
        with acting(system_user("demo")):
            user = save(User(username=name, full_name=full_name, roles=[role], password=make_password(None)))
        self.users[name] = user
        token = issue_token(
            user if is_person else self.users["admin"],
            account=user,
            name="Demo",
            scopes=[Scope.ALL] if is_person else list(LAB_SCOPES),
            days=365,
        )
        self.credentials[name] = {
            "password": secrets.token_urlsafe(12) if is_person else None,
            "token": token.secret,
        }

    def set_passwords(self, hashes: Iterable[str]) -> None:
        """Take the hash of each password in `credentials`, in their order."""
        with acting(system_user("demo")):
            for user, password in zip(self.users.values(), hashes, strict=True):
                save(user, password=password)

    def entry(self, pick_list: str, label: str) -> ListEntry:
        return self._entries[pick_list, label]

    def import_history(self, kind: str, source: str, rows: list[dict[str, Any]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        file = ContentFile(text.getvalue().encode(), name=f"earlier-{kind}.csv")
        imported = import_now(self.qa, upload_file(self.qa, kind=kind, file=file, history_from=source))
        reconcile_import(self.qa2, imported, rows_in_source=len(rows), proof=Proof(self.qa2.pk))

    def put_into_use(self, subject: Record, plugin: str) -> None:
        version = fit_now(self.analyst, subject, plugin=plugin)
        signed: dict[str, Any] = {"proof": Proof(self.qa.pk)}  # The step takes it, and not its service.
        approve_version(self.qa, version, at=self.calendar.now, **signed)

    def signed(self, user: User) -> dict[str, Any]:
        """Return the keywords of a step that `user` signs today. The generator made the password, so none is asked."""
        return {"proof": Proof(user.pk), "on": self.calendar.day}


def read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
