"""Cases for the advisor's tests and benchmarks: the public recalls, and generated deviations."""

import csv
import random
from itertools import accumulate
from pathlib import Path
from typing import Any

Case = dict[str, Any]

ENCODER = "Xenova/all-MiniLM-L6-v2"
FIELDS = {
    "text": ["title", "description"],
    "categorical": ["product", "department"],
    "numeric": ["quantity"],
    "targets": ["category", "risk", "root_cause", "actions"],
}
_WORDS = [
    f"{a}{b}{c}{d}"
    for a in "bdfgklmnprstvz"
    for b in "aeiou"
    for c in "bdfgklmnprstvz"
    for d in ("a", "en", "ix", "or", "um")
]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def read_recalls(folder: Path, name: str) -> list[Case]:
    with (folder / "recalls" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_maintenance(folder: Path, name: str) -> list[Case]:
    with (folder / "maintenance" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def generate_cases(count: int, seed: int = 0, causes: int = 12, telling_words: int = 4) -> list[Case]:
    """Make cases in an invented language. A cause has words of its own, and decides the other answers."""
    chance = random.Random(seed)
    vocabulary = random.Random(0).sample(_WORDS, len(_WORDS))
    cases = []
    for number in range(count):
        cause = chance.randrange(causes)
        words = chance.choices(vocabulary, cum_weights=_ZIPF, k=15)
        words += chance.choices(vocabulary[500 + 10 * cause : 512 + 10 * cause], k=telling_words)
        chance.shuffle(words)
        cases.append(
            {
                "id": f"NC-{seed}-{number}",
                "title": " ".join(words[:5]),
                "description": " ".join(words),
                "product": f"P{chance.randrange(6)}",
                "department": "",
                "quantity": str(chance.randrange(1000)),
                "category": f"category {cause // 2}",
                "risk": ("critical", "major", "minor")[cause % 3],
                "root_cause": [f"cause {cause}"],
                "actions": [f"correct {cause}", f"prevent {cause // 3}"],
            }
        )
    return cases
