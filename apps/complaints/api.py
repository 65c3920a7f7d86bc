from apps.complaints.models import AuthorityReport, Complaint
from qms import sdk

sdk.serve("complaints", Complaint)
sdk.serve("authority-reports", AuthorityReport)
