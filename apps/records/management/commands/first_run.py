from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from apps.records.services.accounts import needs_first_run
from apps.records.ui.first_run import set_up_path


class Command(BaseCommand):
    help = "Print the link at which the first accounts are made, while there are none."

    def handle(self, *args: Any, **options: Any) -> None:
        if needs_first_run():
            self.stdout.write(f"Create the first accounts at {settings.SITE_URL.rstrip('/')}{set_up_path()}")
