"""A small plant with a product, monitored streams and an advisor. It is set up inside the running system."""

import json
from pathlib import Path

from django.core.management import call_command
from django.db import transaction

from apps.capa.models import Advisor
from apps.streams.services.streams import change_variable
from frame.accounts.tokens import issue_token
from frame.model_versions.services.fitting import fit_now
from frame.notifications.webhooks.services import add_webhook
from frame.records.models import EventKind, Scope
from harness.fixtures.people import People
from harness.fixtures.plant import Plant
from harness.fixtures.process import Press, approved
from harness.past_cases import PAST_CASES

GOOD_ROWS = 400
UPPER_FORCE = 40


@transaction.atomic  # So that no worker fits a candidate of its own in between.
def set_up(streams, webhook, folder):
    """Print the lab system's token."""
    people = People()
    Plant(people).product()
    for code in streams:
        press = Press(people, code)
        change_variable(people.analyst, press.variable("force"), upper=UPPER_FORCE, reason="Set-up")
        press.run(GOOD_ROWS)
        press.watch()
    history = Path(folder, "past.csv")
    history.write_text(PAST_CASES)
    call_command("import_file", "nonconformances", history, user="analyst", history="Paper")
    approved(people, fit_now(people.analyst, Advisor.current(), plugin="iterative_knn"))
    add_webhook(people.admin, name="Receiver", address=webhook, kinds=[kind.key for kind in EventKind.all()])
    token = issue_token(people.admin, account=people.lims, name="Clients", scopes=[Scope.ALL], days=1)
    print(json.dumps(token.secret))
