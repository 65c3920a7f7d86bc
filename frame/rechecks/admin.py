from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, kept_about, panel, records_table
from frame.pages.record_admin import RecordAdmin
from frame.rechecks.models import Finding
from frame.rechecks.rules import Recheck
from frame.records.display import Link
from frame.records.models import Record, User


@admin.register(Finding)
class FindingAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 90, roles=())
    about = _(
        "Records that were signed under an earlier version of this system, and break a rule that came later. "
        "They stay as they were signed. QA reviews each, and signs what follows from it."
    )
    columns = ["subject", "rule", "breach", "status"]
    facts = ["concerns", "rule", "breach", "last_signer", "found_at", "conclusion"]
    badges = ["status"]
    filters = ["status", "key"]
    shortcuts = [(_("To review"), "status=open")]
    search_fields = ["subject", "rule", "breach"]

    @admin.display(description=_("Record"))
    def concerns(self, finding: Finding) -> Link:
        return Link(finding.subject, finding.record_url)


def findings_on(record: Record, user: User) -> Panel | None:
    if not user.has_role(*Finding.readers):
        return None
    title = _("Breaks a rule that came after it was signed")
    return records_table(title, kept_about(Finding, record), ["self", "breach", "status", "conclusion"])


for model in dict.fromkeys(recheck.model for recheck in Recheck.all()):
    panel(model, order=-20)(findings_on)
