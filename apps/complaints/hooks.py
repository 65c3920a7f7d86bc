from apps.complaints.handling import documents as complaint_documents
from apps.complaints.handling import workflows as complaint_workflows
from apps.complaints.handling.importing import COMPLAINT_FILES
from apps.complaints.handling.metrics import METRICS
from apps.complaints.recalls import documents as recall_documents
from apps.complaints.recalls import workflows as recall_workflows
from apps.complaints.recalls.importing import KINDS
from qms import sdk

sdk.register(*complaint_workflows.HOOKS, *complaint_documents.HOOKS, COMPLAINT_FILES)
sdk.register(*recall_workflows.HOOKS, *recall_documents.HOOKS, *KINDS)
sdk.register(*METRICS)
