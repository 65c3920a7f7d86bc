from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from analytics.contract import Encoder, UnusableData
from apps.capa.services.encoders import use_encoder
from apps.capa.services.training import learn_again
from frame.records.acting import system_user


class Command(BaseCommand):
    help = (
        "Store a sentence encoder, so that reports are compared by meaning. Without a source, stop using one."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", nargs="?", help="A name on the Hugging Face hub, or a folder.")

    def handle(self, *args: Any, source: str | None, **options: Any) -> None:
        try:
            encoder = Encoder.load(source) if source else None
        except UnusableData as error:
            raise CommandError(str(error)) from error
        row = use_encoder(system_user("operator"), encoder=encoder)
        learn_again()
        self.stdout.write(
            f"Reports are now compared by meaning, with {row.name} (SHA-256 {row.file_id})."
            if row
            else "Reports are now compared by spelling only."
        )
        self.stdout.write("The advisor's suggestions follow once QA has approved its next version.")
