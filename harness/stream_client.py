"""A client of a running system's streams, for the benchmarks and for the tests of a real worker."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import requests

from harness.running_system import RunningSystem

START = datetime(2025, 1, 1, tzinfo=UTC)
APPROVE = """
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.versions import approve_version
from harness.fixtures.people import People, proof
qa = People().qa
approve_version(qa, ModelVersion.objects.get(pk={version}), proof=proof(qa))
"""


def seconds_until(is_so: Callable[[], Any], patience: float = 300) -> float:
    start = time.perf_counter()
    while not is_so():
        if time.perf_counter() - start > patience:
            raise TimeoutError
        time.sleep(0.02)
    return time.perf_counter() - start


class StreamClient:
    """Its streams have standard normal variables, `v0` and so on, observed every second."""

    def __init__(self, system: RunningSystem) -> None:
        self.system, self.session, self.chance = system, requests.Session(), np.random.default_rng(0)
        self.session.headers["Authorization"] = f"Bearer {system.tokens('analyst')['analyst']}"
        self.names: dict[str, list[str]] = {}
        self.sent: dict[str, int] = {}

    def call(self, path: str, body: Any = None) -> Any:
        response = self.session.request(
            "GET" if body is None else "POST", f"{self.system.url}/api/v1/{path}", json=body
        )
        assert response.ok, response.text
        return response.json()

    def add_stream(self, code: str, width: int) -> None:
        self.names[code], self.sent[code] = [f"v{index}" for index in range(width)], 0
        self.call(
            "streams/",
            {"code": code, "name": code, "variables": [{"name": name} for name in self.names[code]]},
        )

    def body(self, code: str, count: int, shift: float = 0) -> dict[str, Any]:
        """Return the next observations, with `v1` shifted."""
        values = self.chance.normal(size=(count, len(self.names[code])))
        values[:, 1] += shift
        first, self.sent[code] = self.sent[code], self.sent[code] + count
        times = [(START + timedelta(seconds=first + step)).isoformat() for step in range(count)]
        return {"variables": self.names[code], "times": times, "values": values.round(4).tolist()}

    def send(self, code: str, count: int, shift: float = 0) -> None:
        self.call(f"streams/{code}/observations/", self.body(code, count, shift))

    def alarms(self, code: str) -> list[dict[str, Any]]:
        return self.call(f"alarms/?stream={code}")["results"]

    def start_fit(self, code: str, plugin: str = "rtc_lr", **set_up: Any) -> str:
        """Set up a monitor, and return the path of its fit."""
        set_up = {"false_alarm_every": 1e6, "false_alarm_unit": "points"} | set_up
        monitor = self.call(f"streams/{code}/add-monitor/", set_up)
        fit = self.call(f"monitors/{monitor['id']}/fit/", {"plugin": plugin})
        return f"fits/{fit['id']}/"

    def watch(self, code: str, plugin: str = "rtc_lr", **set_up: Any) -> None:
        fit = self.start_fit(code, plugin, **set_up)
        seconds_until(lambda: time.sleep(0.3) or self.call(fit)["status"] in ("done", "failed"))
        assert not self.call(fit)["error"], self.call(fit)
        self.system.python(APPROVE.format(version=self.call(fit)["version"]))

    def wait_until_judged(self) -> None:
        behind = "SELECT FROM streams_watch, streams_stream s WHERE s.id = stream_id AND position < s.count"
        with self.system.sql() as sql:
            seconds_until(lambda: not sql.execute(behind).rowcount)
