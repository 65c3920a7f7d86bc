from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from frame.accounts.services import forget_login_methods
from frame.records.acting import acting, system_user
from frame.records.models import User


class Command(BaseCommand):
    help = "Remove an account's second factor and single sign-on, when no administrator can log in to do so."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", required=True)

    def handle(self, *args: Any, username: str, reason: str, **options: Any) -> None:
        with acting(system_user("operator"), reason):
            if not (account := User.objects.filter(username=username).first()):
                raise CommandError(f"No account is named {username}.")
            forget_login_methods(account)
        self.stdout.write(f"{username} now logs in with the password alone.")
