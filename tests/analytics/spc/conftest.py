import csv
import json

import numpy as np
import pytest


@pytest.fixture(scope="session")
def published(reference_data):
    return json.loads((reference_data / "spc" / "published-answers.json").read_text())


@pytest.fixture(scope="session")
def textbook(reference_data):
    def columns(name, *wanted, without=()):
        """The rows that the textbook takes its limits from."""
        with (reference_data / "spc" / f"{name}.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row.get("trial", "TRUE") == "TRUE"]
        kept = [row for number, row in enumerate(rows, 1) if number not in without]
        return np.array([[float(row[column]) for column in wanted] for row in kept])

    return columns
