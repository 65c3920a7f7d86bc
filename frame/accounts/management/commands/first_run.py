from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from frame.accounts.first_run import set_up_path
from frame.accounts.services import needs_first_run


class Command(BaseCommand):
    help = "Print the link at which the first accounts are made, while there are none."

    def handle(self, *args: Any, **options: Any) -> None:
        if needs_first_run():
            self.stdout.write(f"Create the first accounts at {settings.SITE_URL.rstrip('/')}{set_up_path()}")
