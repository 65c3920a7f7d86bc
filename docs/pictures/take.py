"""Take the guide's pictures of a fresh demo: `python -m docs.pictures.take [DATA_FOLDER]`."""

import re
import sys
from pathlib import Path

from playwright.sync_api import Locator

from harness.browser import chromium
from harness.running_system import RunningSystem
from harness.visitor import PHONE, Visitor

WIDTH = 1366


def take(visitor: Visitor, name: str, until: Locator | None = None, width: int = WIDTH) -> None:
    """Take the page down to the end of `until`, or else of its content."""
    page = visitor.page
    page.set_viewport_size({"width": width, "height": 300})
    box = (until or visitor.main.locator("> *")).last.bounding_box()
    page.set_viewport_size({"width": width, "height": round(box["y"] + box["height"]) + 14})
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)  # Charts are drawn again at the new size.
    page.screenshot(path=Path(__file__).with_name(f"{name}.png"))


def main() -> None:
    with RunningSystem("demo", data_dir=next(iter(sys.argv[1:]), None)) as system, chromium() as browser:
        qa, analyst = (Visitor(browser, system, name, problems=[]).log_in() for name in ("qa", "analyst"))
        take(qa, "home")
        qa.open_queue("Nonconformances to assess")
        qa.open_first()
        take(qa, "nonconformance", qa.panel("Suggestion"))
        qa.open_queue("Batches on hold or flagged")
        qa.open_first()
        take(qa, "batch", qa.panel("Conditions of release"))
        qa.open_queue("Effectiveness checks to judge")
        qa.open_first()
        take(qa, "effectiveness", qa.panel("Evidence"))
        qa.choose("Metrics")
        take(qa, "metrics", qa.panel("Nonconformances"))
        analyst.go("/admin/products/batch/?product=PARA-500")
        analyst.open_first()
        analyst.follow(re.compile("^Enter release"))
        take(analyst, "card")
        analyst.choose("Report one")
        take(analyst, "report", width=PHONE["width"])


if __name__ == "__main__":
    main()
