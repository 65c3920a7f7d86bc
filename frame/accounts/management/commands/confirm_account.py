from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from frame.records.acting import acting, save, system_user
from frame.records.models import User


class Command(BaseCommand):
    help = "Confirm an account from the server, when nobody is left who could sign the confirmation."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", required=True)

    def handle(self, *args: Any, username: str, reason: str, **options: Any) -> None:
        with acting(system_user("operator"), reason):
            waiting = User.objects.select_for_update().exclude(unconfirmed_reset_by=None)
            if not (account := waiting.filter(username=username, must_change_password=False).first()):
                raise CommandError(
                    f"No account named {username} has a new password that awaits confirmation."
                )
            save(account, unconfirmed_reset_by=None)
