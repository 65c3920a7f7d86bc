import json
import signal
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from apps.capa.services.effectiveness import end_periods
from frame.accounts.services import needs_first_run
from frame.records.background import collecting_seldom
from frame.site.current import held_site
from qms.runtime.folder import DEMO_CREDENTIALS
from qms.runtime.processes import die_with_parent

SEED = 1


class Command(BaseCommand):
    help = "Generate the example plant, unless it is there already."

    @collecting_seldom()
    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.IS_DEMO:
            raise CommandError("Example data goes only into a demo's data folder. Run `qms demo`.")
        if not needs_first_run():
            return
        # Imported here, so that a restart need not load the generators.
        from apps.demo import (
            changes,
            documents,
            equipment,
            market,
            monitoring,
            nonconformances,
            oversight,
            production,
            samples,
            suppliers,
        )
        from apps.demo.plant import Plant

        self.stdout.write("Generating the example plant…")
        import_module("analytics.rtc.estimator")  # Both processes need it, and scikit-learn with it.
        second_core = ProcessPoolExecutor(1, get_context("fork"), die_with_parent, (signal.SIGKILL,))
        # All or nothing, so that an interrupted start begins again.
        with second_core, transaction.atomic(), held_site():
            compiled = second_core.submit(monitoring.compile_monitor)
            plant = Plant(SEED)
            hashes = second_core.map(make_password, [each["password"] for each in plant.credentials.values()])
            for part in (
                equipment,
                production,
                suppliers,
                nonconformances,
                changes,
                monitoring,
                samples,
                market,
                documents,
                oversight,
            ):
                part.schedule(plant)
            plant.calendar.play()
            end_periods()
            plant.set_passwords(hashes)
            compiled.result()
            credentials = settings.DATA_DIR / DEMO_CREDENTIALS
            credentials.touch(mode=0o600)
            credentials.write_text(json.dumps({"users": plant.credentials}, indent=2))
