from django.contrib import admin

from qms import sdk
from qms_audits.models import Audit, Finding


@admin.register(Audit)
class AuditAdmin(sdk.AssignableAdmin):
    menu = sdk.Menu(sdk.Section.OVERSIGHT)
    columns = ["number", "title", "area", "status", "owner", "due"]
    facts = ["area", "owner", "due_on", "conclusion", "authors"]
    badges = ["status", "lateness"]
    filters = ["status", "area", *sdk.assignment_filters(Audit)]
    search_fields = ["number", "title", "conclusion"]


@admin.register(Finding)
class FindingAdmin(sdk.RecordAdmin):
    columns = facts = ["text", "audit", "batch", "raised_by", "status"]
    search_fields = ["text"]


@sdk.panel(Audit)
def findings(audit: Audit, user: sdk.User) -> sdk.Panel | None:
    return sdk.records_table("Findings", audit.findings.all(), ["self", "text", "batch", "status"])
