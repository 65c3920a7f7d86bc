from apps.capa.evidence import EvidenceSource
from apps.inspections import trends
from apps.inspections.documents.declared import DOCUMENTS
from apps.inspections.exceptions import EXCEPTIONS
from apps.inspections.home import HOME
from apps.inspections.imports.kind import RESULT_FILES
from apps.inspections.imports.withdrawal import WITHDRAWAL
from apps.inspections.metrics import METRICS
from apps.inspections.rechecks import RECHECKS
from apps.inspections.release import RELEASE_RULES
from apps.inspections.samples.steps import SAMPLES
from apps.inspections.services.cards import judge_again, void_reviews
from apps.inspections.services.history import judge_history
from apps.inspections.workflows.cards import CARDS
from apps.inspections.workflows.investigations import INVESTIGATIONS
from apps.products.models import Characteristic
from apps.products.services.batches import BatchChanged, BatchRenumbered
from apps.products.services.specifications import VersionAdded
from frame.registry import register

register(
    *CARDS,
    *SAMPLES,
    *INVESTIGATIONS,
    *RELEASE_RULES,
    *DOCUMENTS,
    *HOME,
    *METRICS,
    *RECHECKS,
    *WITHDRAWAL,
    RESULT_FILES,
    BatchChanged(judge_again),
    BatchRenumbered(void_reviews),
    VersionAdded(judge_history),
    trends.ReportableValues(),
    EvidenceSource("characteristic", Characteristic, trends.figures),
)
register(*EXCEPTIONS)
