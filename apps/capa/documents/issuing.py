from django.utils.translation import gettext_lazy as _

from apps.capa.documents.report import records_of, report
from apps.capa.models import Nonconformance
from frame.documents.issuing import issue, numbered
from frame.documents.models import IssuedDocument
from frame.documents.types import DocumentType
from frame.records.acting import service
from frame.records.models import User

REPORT = DocumentType(
    "nonconformance_report",
    _("Nonconformance report"),
    Nonconformance,
    report,
    _("Nonconformance report (PDF)"),
    file_name=lambda case: f"report-{case}",
    endpoint="report",
    prefix="REP",
    step="issue-report",
    sources=records_of,
)


@service()
def issue_report(user: User, case: Nonconformance) -> IssuedDocument:
    return issue(REPORT, case, numbered(REPORT, user))
