"""Take the guide's pictures of a fresh demo: `python -m docs.pictures.take [DATA_FOLDER]`."""

import re
import sys
from pathlib import Path

from harness.browser import chromium
from harness.running_system import RunningSystem
from harness.visitor import PHONE, Visitor

WIDTH = 1366


def take(visitor: Visitor, name: str, height: int, width: int = WIDTH) -> None:
    visitor.page.set_viewport_size({"width": width, "height": height})
    visitor.page.mouse.move(0, 0)
    visitor.page.wait_for_timeout(1500)  # Charts are drawn again at the new size.
    visitor.page.screenshot(path=Path(__file__).with_name(f"{name}.png"))


def main() -> None:
    with RunningSystem("demo", data_dir=next(iter(sys.argv[1:]), None)) as system, chromium() as browser:
        qa, analyst = (Visitor(browser, system, name, problems=[]).log_in() for name in ("qa", "analyst"))
        take(qa, "home", 1425)
        qa.open_queue("Nonconformances to assess")
        qa.open_first()
        take(qa, "nonconformance", 1440)
        qa.open_queue("Batches on hold or flagged")
        qa.open_first()
        take(qa, "batch", 1060)
        qa.open_queue("Effectiveness checks to judge")
        qa.open_first()
        take(qa, "effectiveness", 780)
        qa.choose("Metrics")
        take(qa, "metrics", 1000)
        analyst.go("/admin/products/batch/?product=PARA-500")
        analyst.open_first()
        analyst.follow(re.compile("^Enter release"))
        take(analyst, "card", 850)
        analyst.choose("Report one")
        take(analyst, "report", 700, PHONE["width"])


if __name__ == "__main__":
    main()
