from typing import Any

from django.core.management.base import BaseCommand, CommandError

from frame.audit.verification import verify
from frame.records.models import AuditEntry, Signature, StoredFile


class Command(BaseCommand):
    help = "Check the audit trail, the records against it, the signatures and the stored files."
    requires_system_checks = []  # They load every page and endpoint, and the server runs them.

    def handle(self, *args: Any, **options: Any) -> None:
        findings = verify()
        for finding in findings:
            self.stdout.write(finding)
        if findings:
            raise CommandError(f"Verification failed. Findings: {len(findings)}.")
        self.stdout.write(
            f"Intact: {AuditEntry.objects.count()} audit entries, {Signature.objects.count()} signatures, "
            f"{StoredFile.objects.count()} stored files."
        )
