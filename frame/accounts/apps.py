from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "frame.accounts"

    def ready(self) -> None:
        import_module("frame.accounts.logins")  # It receives Django's signals.
