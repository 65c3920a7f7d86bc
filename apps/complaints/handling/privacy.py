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
_GAP = r"[ ()./-]{0,2}"
_PHONE = re.compile(rf"\d(?:{_GAP}\d){{6,}}")


def handles_complaints(user: sdk.User) -> bool:
    """Whoever may record the details may see them. So a site names its handlers by giving that step to a team."""
    return sdk.step_named(Complaint, STEP).admits_anywhere(user)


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
    """Return patterns, to match in any case, for each e-mail address, phone number and street, and for the name."""
    lines = (line.split() for line in re.split(r"[\n,;]", contact))
    streets = (words for words in lines if len(words) > 1 and any(word[0].isdigit() for word in words))
    return [
        *map(re.escape, _EMAIL.findall(contact)),
        *map(_phone_pattern, _PHONE.findall(contact)),
        *map(_phrase_pattern, streets),
        *_name_patterns(name),
    ]


def _phrase_pattern(words: list[str]) -> str:
    return r"(?<![a-z])" + r"[\s_.,-]+".join(map(re.escape, words)) + r"(?![a-z])"


def _phone_pattern(phone: str) -> str:
    """The last seven digits decide, since the same number is written with its country's code and without."""
    digits = re.findall(r"\d", phone)
    return rf"(?:\d{_GAP}){{0,{len(digits) - 5}}}" + _GAP.join(digits[-7:])


def _name_patterns(name: str) -> Iterator[str]:
    """A part of the name counts only with a capital, so that Mrs Black can still complain of black spots."""
    words = name.split()
    if len(words) > 1:
        yield _phrase_pattern(words)
    elif not name.isascii():  # Some scripts have neither spaces nor capitals.
        yield re.escape(name.strip())
    parts = re.findall(r"[^\W\d_]{2,}", name)
    for part in parts:
        if len(part) > 3 or part == parts[-1]:  # Shorter ones are mostly such as “Mrs”, “van” and “The”.
            yield rf"(?<![^\W_])(?-i:{re.escape(part[0].upper())}){part[1:]}(?![^\W_])"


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
        # Nobody can reword a signature's meaning, and its signer may be the one who complained.
        if isinstance(text, str) and column not in ("full_name", "meaning")
    ]
    if re.search("|".join(patterns), "\n|".join(texts), re.IGNORECASE):
        raise sdk.Refused(
            _(
                "Leave out the complainant's name, address, phone and e-mail: others can read this. Put it with "
                "their details. If an ordinary word is also part of the name, write it in small letters."
            )
        )
