from qms import sdk
from qms_audits.models import Audit, Finding

sdk.serve("audits", Audit)
sdk.serve("audit-findings", Finding)
