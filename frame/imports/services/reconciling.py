"""QA's signature that history arrived complete."""

from django.utils.translation import gettext_lazy as _

from frame.imports.models import Import, Status
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.signing import Proof, sign

RECONCILED = Phrase("import.reconciled", _("Counts reconciled with the other system"))
TO_RECONCILE = Phrase("import.to_reconcile", _("%(number)s: reconcile the imported history."))


@service()
def reconcile_import(
    user: User, record: Import, *, rows_in_source: int, explanation: str = "", proof: Proof
) -> Import:
    if rows_in_source != record.rows and not explanation.strip():
        cause = _("The file had %(rows)d rows, and you counted %(count)d. Explain the difference.")
        raise Refused({"explanation": cause % {"rows": record.rows, "count": rows_in_source}})
    save(record, status=Status.RECONCILED, rows_in_source=rows_in_source, explanation=explanation)
    sign(user, record, RECONCILED, proof, explanation)
    return record
