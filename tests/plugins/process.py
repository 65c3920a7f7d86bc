"""A tablet press that reports every ten seconds, and its monitors."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from apps.plugins.services.fitting import fit_now
from apps.plugins.services.versions import approve_version
from apps.streams.models import Watch
from apps.streams.services.deliveries import deliver
from apps.streams.services.monitors import add_monitor
from apps.streams.services.streams import create_stream
from apps.streams.services.watching import catch_up
from tests.plugins.people import proof

START, INTERVAL = datetime(2026, 3, 1, tzinfo=UTC), timedelta(seconds=10)
NAMES = ["speed", "force", "weight", "fill"]
MEANS = np.array([100.0, 20.0, 500.0, 6.0])


class Press:
    """Each variable has a standard deviation of 1."""

    def __init__(self, people, code="PRESS-1", **fields):
        self.people, self.sent, self.chance = people, 0, np.random.default_rng(1)
        variables = [{"name": name, "unit": "u"} for name in NAMES]
        self.stream = create_stream(people.analyst, code=code, name="Press", variables=variables, **fields)

    def variable(self, name):
        return self.stream.variables.get(name=name)

    def values(self, count, **shifts):
        return MEANS + [shifts.get(name, 0) for name in NAMES] + self.chance.normal(size=(count, len(NAMES)))

    def times(self, count):
        self.sent += count
        return [START + step * INTERVAL for step in range(self.sent - count, self.sent)]

    def send(self, values, *, judged=True, **more):
        more = {"variables": NAMES} | more
        more["times"] = more.get("times") or self.times(len(values))
        receipt = deliver(self.people.lims, self.stream, values=values, **more)
        if judged:
            catch_up(self.stream.watches.all())
        return receipt

    def run(self, count, batch=None, **shifts):
        return self.send(self.values(count, **shifts), batch=batch)

    def monitor(self, **fields):
        usual = {"name": "Watch", "false_alarm_every": 1e6, "false_alarm_unit": "points"}
        return add_monitor(self.people.analyst, self.stream, **usual | fields)

    def watch(self, plugin="hotelling_t2", **fields):
        """Learn from all that was sent so far, and return the approved version."""
        return approved(self.people, fit_now(self.people.analyst, self.monitor(**fields), plugin=plugin))


def approved(people, version):
    approve_version(people.qa, version, proof=proof(people.qa))
    catch_up(Watch.objects.all())
    return version


@pytest.fixture
def press(people):
    return Press(people)
