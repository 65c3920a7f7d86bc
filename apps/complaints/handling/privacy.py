"""Keeping a complainant's details to those who handle complaints."""

import re
import secrets
from collections.abc import Iterator
from typing import Any

from django.contrib.postgres.functions import TransactionNow
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.complaints.models import AuthorityReport, Complainant, Complaint
from qms import sdk

STEP = "complainant"
_EMAIL = re.compile(r"[^\s@,;:<>()]{1,64}@[\w-]+(?:\.[\w-]+)+")
_PHONE = re.compile(r"\d(?:[ ()./-]{0,2}\d){6,}")


def handles_complaints(user: sdk.User) -> bool:
    """Whoever may record the details may see them. So a site names its handlers by giving that step to a team."""
    return sdk.step_named(Complaint, STEP).people().filter(pk=user.pk).exists()


def details_for(user: sdk.User, complaint: int) -> QuerySet[Complainant]:
    """Return every version of the details, newest first. Nothing else shows them."""
    if not handles_complaints(user):
        raise PermissionDenied(_("Only those who handle complaints see who complained."))
    return Complainant.objects.filter(complaint=complaint).select_related("recorded_by").order_by("-pk")


def keep_details(user: sdk.User, complaint: Complaint, file: Any = None, **details: str) -> None:
    row = Complainant(complaint=complaint, salt=secrets.token_hex(16), recorded_by=user, **details)
    if file:
        if file.size > sdk.MAX_ATTACHMENT_MB << 20:
            raise sdk.Refused({"file": _("Give at most %(limit)d MB.") % {"limit": sdk.MAX_ATTACHMENT_MB}})
        row.file, row.file_name = sdk.StoredFile.store(file), file.name
    sdk.save(row, fingerprint=row.true_fingerprint())


def changed_details() -> Iterator[str]:
    for row in Complainant.objects.select_related("complaint").iterator():
        if row.fingerprint != row.true_fingerprint():
            yield f"The complainant's details of {row.complaint} were changed without an audit entry."


def telltales(name: str, contact: str) -> list[str]:
    """Return patterns for the full name, and for each e-mail address and phone number.

    A name of one Latin word is left out: it may be an ordinary word, such as “Pharmacy”.
    """
    words = name.split()
    phones = (r"[ ()./-]{0,2}".join(re.findall(r"\d", phone)) for phone in _PHONE.findall(contact))
    found = [*map(re.escape, _EMAIL.findall(contact)), *phones]
    whole = r"[\s_.,-]+".join(map(re.escape, words))
    if len(words) > 1:
        return [*found, rf"(?<![a-z]){whole}(?![a-z])"]
    return found if name.isascii() else [*found, whole]


def masked(text: str, name: str, contact: str) -> str:
    for pattern in telltales(name, contact):
        text = re.sub(pattern, "[…]", text, flags=re.IGNORECASE)
    return text


def refuse_telltales(step: sdk.Step, user: sdk.User, record: Any, before: str) -> None:
    """Undo a step that wrote the details where others read, for nothing can be taken off the trail again.

    The trail holds whatever the step wrote, so this covers texts, reasons, comments and the names of files alike.
    """
    if not isinstance(record, Complaint | AuthorityReport):
        return
    complaint = getattr(record, "complaint_id", record.pk)
    known = Complainant.objects.filter(complaint=complaint).values_list("name", "contact")
    if not (patterns := {pattern for name, contact in known for pattern in telltales(name, contact)}):
        return
    written = sdk.AuditEntry.of(Complaint._meta.db_table, complaint).filter(at__gte=TransactionNow())
    texts = [
        text
        for reason, values in written.values_list("reason", "new")
        for column, text in {"": reason, **(values or {})}.items()
        if isinstance(text, str) and column != "full_name"  # The signer may be the one who complained.
    ]
    if re.search("|".join(patterns), "\n|".join(texts), re.IGNORECASE):
        raise sdk.Refused(
            _(
                "Leave out the complainant's name, phone and e-mail: others can read this. Put it with their details."
            )
        )
