"""How the advisor scales to 100,000 cases, beside scikit-learn's brute-force cosine search."""

import random
import resource

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from analytics import IterativeKNN
from analytics.contract.encoder import Encoder, text_key
from benchmarks.processor import cpu_seconds
from benchmarks.tables import print_heading, print_row
from harness.advisor_cases import ENCODER, Case, read_recalls
from harness.reference_data import FOLDER, skip_without_them

TARGET = "root_cause_family"


def enlarge(cases: list[Case], count: int) -> list[Case]:
    """Make a longer history from real reports: each new text joins halves of two with the same cause."""
    chance = random.Random(0)
    alike: dict[str, list[Case]] = {}
    for case in cases:
        alike.setdefault(case[TARGET], []).append(case)
    made = []
    for number, case in enumerate(chance.choices(cases, k=count)):
        start, end = case["description"].split(), chance.choice(alike[case[TARGET]])["description"].split()
        words = [*start[: len(start) // 2], *end[len(end) // 2 :], f"lot{number}"]
        made.append(case | {"description": " ".join(words), "source": case["description"]})
    return made


def with_meaning(spelling: IterativeKNN, cases: list[Case]) -> np.ndarray:
    """Return the milliseconds of a suggestion without and with the encoder, and of encoding a text.

    A spliced text borrows the vector of its first half's report, as a search's time does not depend on the values.
    """
    encoder = Encoder.load(ENCODER)
    for case in cases:
        encoder.known[text_key(case["description"])] = encoder.vector(case["source"].strip())
    meaning = clone(spelling).set_params(encoder=encoder).fit(cases)
    times = [
        [
            *(cpu_seconds(knn.suggest, [case]) for knn in (spelling, meaning)),
            cpu_seconds(encoder.run, case["description"]),
        ]
        for case in read_recalls(FOLDER, "device-test")[:41]
    ]
    return 1000 * np.median(times, axis=0)


def main() -> None:
    skip_without_them()
    threadpool_limits(1)
    cases = enlarge(read_recalls(FOLDER, "device-train"), 100_000)
    knn = IterativeKNN(["description", "product"], ["firm", "specialty"], ["quantity"], [TARGET])
    small = cpu_seconds(knn.fit, cases[:10_000])
    large = cpu_seconds(knn.fit, cases)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9

    scales = list(zip(knn.history_.indexes, np.sqrt(knn.targets_[TARGET].worth), strict=True))
    stored = sparse.hstack([index.vectors() * scale for index, scale in scales], format="csr")
    search = NearestNeighbors(n_neighbors=knn.k_[TARGET], metric="cosine", algorithm="brute").fit(stored)
    times = []
    for case in read_recalls(FOLDER, "device-test")[:15]:
        vector = sparse.hstack([index.encode([case])[0] * scale for index, scale in scales], format="csr")
        times.append((cpu_seconds(knn.suggest, [case]), cpu_seconds(search.kneighbors, vector)))
    ours, theirs = 1000 * np.median(times, axis=0)
    del stored, search
    spelt, meant, encoding = with_meaning(knn, cases)

    print_heading("On one thread", "CPU time", "Measured")
    print_row(
        "Fitting 10,000 / 100,000 cases", f"{small:.1f} s / {large:.1f} s: {large / small:.1f} times as long"
    )
    print_row("Peak memory of the process", f"{peak:.2f} GB")
    search_times = f"{ours:.0f} ms / {theirs:.0f} ms: {theirs / ours:.1f} times as fast"
    print_row("One suggestion / scikit-learn's search alone", search_times)
    print_row(
        "One suggestion with / without the encoder",
        f"{meant:.0f} ms / {spelt:.0f} ms: {meant / spelt:.2f} times as long",
    )
    print_row("Encoding one report", f"{encoding:.1f} ms")


if __name__ == "__main__":
    main()
