"""Issuing a certificate, and flagging one whose batch has changed."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.inspections.documents.certificate import certificate, obstacles
from apps.inspections.models import InspectionCard
from apps.products.models import Batch, Product
from frame.documents.issuing import flag, issue, numbered
from frame.documents.models import IssuedDocument
from frame.documents.types import DocumentType
from frame.phrases import Phrase
from frame.records.acting import service
from frame.records.models import User
from frame.records.roles import QUALITY_READERS
from frame.records.signing import Proof, sign

CERTIFIED = Phrase("batch.certified", _("Certificate of analysis issued"))
CERTIFICATE = DocumentType(
    "certificate",
    _("Certificate of analysis"),
    Batch,
    certificate,
    _("Certificate of analysis (PDF)"),
    file_name=lambda batch: f"certificate-{batch}-not-issued",
    readers=QUALITY_READERS,
    endpoint="certificate",
    prefix="COA",
    is_for_customers=True,
    step="issue-certificate",
    stands=lambda batch, issued: not (issued.is_flagged or obstacles(batch)),
    featured=Q(status=Batch.Status.RELEASED, product__kind=Product.Kind.PRODUCT),
    order=9,
)


@service()
def issue_certificate(user: User, batch: Batch, *, proof: Proof) -> IssuedDocument:
    """Sign and store a certificate. The batch's lock lets no result or hold slip in before it can be flagged."""
    printing = numbered(CERTIFICATE, user)
    sign(user, batch, CERTIFIED, proof, printing.number)
    return issue(CERTIFICATE, batch, printing)


def flag_certificates(doubts: list[tuple[Batch, str]]) -> None:
    flag(CERTIFICATE, doubts)


def flag_for_late_changes(user: User, cards: list[InspectionCard]) -> None:
    text = _("The results of %(card)s changed.")
    flag_certificates([(card.batch, text % {"card": card}) for card in cards])
