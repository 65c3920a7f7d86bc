"""Taking a wrong import back."""

from django.utils.translation import gettext_lazy as _

from frame.imports.leaving import Leaving
from frame.imports.models import Import, Status
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.signing import Proof, sign

ASKED = Phrase("import.withdrawal_asked", _("The file was wrong, and its import should be withdrawn"))
WITHDRAWN = Phrase("import.withdrawn", _("Import withdrawn"))
WAS_WITHDRAWN = Phrase("import.was_withdrawn", _("%(number)s was withdrawn by %(name)s."))


@service()
def withdraw_import(user: User, record: Import, *, reason: str, proof: Proof) -> Import:
    save(record, status=Status.WITHDRAWN)
    sign(user, record, WITHDRAWN, proof, reason)  # Postgres lets the rows go only once this is there.
    save(record, withdrawal=Leaving(user, record).undo())
    if record.run_by and record.run_by != user:
        notify([record.run_by], [(record, WAS_WITHDRAWN % {"number": record, "name": user.full_name})])
    return record
