import json
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from apps.records.services.accounts import needs_first_run
from qms.runtime.folder import DEMO_CREDENTIALS

SEED = 1


class Command(BaseCommand):
    help = "Generate the example plant, unless it is there already."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.IS_DEMO:
            raise CommandError("Example data goes only into a demo's data folder. Run `qms demo`.")
        if not needs_first_run():
            return
        # Imported here, so that a restart need not load the generators.
        from apps.demo import documents, monitoring, nonconformances, production
        from apps.demo.plant import Plant

        self.stdout.write("Generating the example plant…")
        # All or nothing, so that an interrupted start begins again.
        with transaction.atomic():
            plant = Plant(SEED)
            for part in (production, nonconformances, monitoring, documents):
                part.schedule(plant)
            plant.calendar.play()
            credentials = settings.DATA_DIR / DEMO_CREDENTIALS
            credentials.touch(mode=0o600)
            credentials.write_text(json.dumps({"users": plant.credentials}, indent=2))
