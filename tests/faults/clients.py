"""Other systems that keep writing, and that note what was acknowledged."""

import time
from collections import Counter

import numpy as np
import requests

from harness.fixtures.process import INTERVAL, MEANS, NAMES, START
from tests.faults.site import GOOD_ROWS

MAX_ATTEMPTS, MAX_ROUNDS, PAUSE = 600, 5000, 0.3


class Client:
    """Sends each call to the web servers in turn until one acknowledges it."""

    def __init__(self, name, urls, token):
        self.name, self.urls, self.rounds = name, urls, 0
        self.http = requests.Session()
        self.http.headers["Authorization"] = f"Bearer {token}"
        self.outcomes = Counter()

    def run(self, stop):
        while self.rounds < MAX_ROUNDS and not stop.wait(PAUSE):
            self.write(self.rounds)
            self.rounds += 1

    def post(self, path, body, key=None):
        for _attempt in range(MAX_ATTEMPTS):
            url = f"{self.urls[self.outcomes.total() % len(self.urls)]}/api/v1/{path}"
            try:
                answer = self.http.post(url, json=body, headers={"Idempotency-Key": key}, timeout=120)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                self.outcomes["no answer"] += 1
            else:
                if answer.ok:
                    self.outcomes["acknowledged"] += 1
                    return answer.json()
                assert answer.status_code == 503, f"{path}: {answer.status_code} {answer.text}"
                assert answer.json()["errors"][0]["code"] == "service_unavailable"
                self.outcomes["503"] += 1
            time.sleep(PAUSE)
        raise TimeoutError(f"{path} was never acknowledged.")


class Laboratory(Client):
    """Reports one characteristic. The other laboratory reports on the same cards, in the opposite order."""

    VALUES = {"assay": ("99.5", "94.9", 3), "impurity_total": ("0.10", "0.51", 4)}
    """A passing value, a failing one, and every how many batches it fails."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.results = {}
        """By external id: the batch, the value, whether it fails, and the answer."""

    def write(self, round_):
        good, bad, every = self.VALUES[self.name]
        rows = []
        for index in sorted([2 * round_, 2 * round_ + 1], reverse=self.name == "assay"):
            batch, value = f"B{index}", good if index % every else bad
            self.post("batches/", {"product": "PARA-500", "number": batch}, key=batch)
            row = {"external_id": f"{batch}-{self.name}", "product": "PARA-500", "batch": batch}
            rows.append(row | {"characteristic": self.name, "value": value, "measured_at": START.isoformat()})
        for row, answer in zip(rows, self.post("results/", {"results": rows})["results"], strict=True):
            self.results[row["external_id"]] = (row["batch"], row["value"], row["value"] == bad, answer)


class Historian(Client):
    """Sends readings within one standard deviation, and in every third delivery a force that is 50 too high."""

    ROWS = 25

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.observations, self.shifts = [], []
        self.chance = np.random.default_rng(list(self.name.encode()))

    def write(self, round_):
        times = [START + (GOOD_ROWS + round_ * self.ROWS + row) * INTERVAL for row in range(self.ROWS)]
        values = MEANS + self.chance.uniform(-1, 1, (self.ROWS, len(NAMES)))
        if round_ % 3 == 0:
            values[-3:, NAMES.index("force")] += 50
            self.shifts.append(times[-3])
        body = {"variables": NAMES, "times": [at.isoformat() for at in times], "values": values.tolist()}
        self.post(f"streams/{self.name}/observations/", body)
        self.observations += zip(times, body["values"], strict=True)


class Reporter(Client):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.reports = []

    def write(self, round_):
        report = {"title": f"{self.name} {round_}", "description": "Chipped tablets with broken edges"}
        answer = self.post("nonconformances/", report, key=report["title"])
        self.reports.append((answer["number"], report["title"]))
