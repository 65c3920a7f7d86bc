from apps.complaints.handling import documents, importing, workflows
from qms import sdk

sdk.register(*workflows.HOOKS, *documents.HOOKS, importing.COMPLAINT_FILES)
