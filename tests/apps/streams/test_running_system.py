"""A monitor on a real system: set up in a browser, judged by a worker, and surviving that worker's death."""

from contextlib import suppress

import psutil
import pytest

from harness.fixtures.pages import click, log_in
from harness.fixtures.people import PASSWORD
from harness.probe.watching import alive
from harness.running_system import is_healthy
from harness.stream_client import StreamClient, seconds_until


@pytest.fixture(scope="module")
def client(served_system):
    served_system.tokens("qa")
    return StreamClient(served_system)


def all_but_the_database(system):
    """The workers, the scheduler and the web server. The supervisor starts each again."""
    return [process for process in system.processes() if process.name() != "postgres"]


def test_an_analyst_picks_the_good_period_qa_approves_and_the_chart_shows_the_next_alarm(
    served_system, client, page
):
    client.add_stream("SEEN", 5)
    client.send("SEEN", 1100)
    client.send("SEEN", 20, shift=-10)
    client.send("SEEN", 80)
    page.set_default_timeout(120_000)
    log_in(page, "analyst", f"{served_system.url}/admin/streams/stream/?q=SEEN")
    page.click("td a:text-is('SEEN')")
    stream_url = page.url
    click(page, "Set up a monitor")
    plot = page.wait_for_selector(".u-over").bounding_box()
    page.mouse.move(plot["x"] + plot["width"] * 0.12, plot["y"] + 30)
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] * 0.73, plot["y"] + 30, steps=3)
    page.mouse.up()
    assert [page.input_value(f"#id_good_{end}") for end in ("from", "until")] == [
        "2025-01-01T00:02",
        "2025-01-01T00:15",
    ]
    click(page, "Save")
    click(page, "Fit a model")
    page.click("a:has-text('Hotelling')")
    click(page, "Fit")
    click(page, "Open the report")
    page.wait_for_selector("td:text-is('v1 down')")

    log_in(page, "qa", page.url)
    click(page, "Approve")
    page.fill("[name=password]", PASSWORD)
    click(page, "Sign")
    page.goto(stream_url)
    page.wait_for_selector(".controls .u-over")
    client.send("SEEN", 10, shift=10)
    page.wait_for_selector(".marks a:has-text('Excursion: v1 up')")
    control = page.locator(".controls .u-over")
    control.click(position={"x": control.bounding_box()["width"] - 2, "y": 50})
    page.wait_for_selector(".point:has(h3:has-text('in alarm')) tr:first-child:has-text('v1 ↑')")
    page.wait_for_selector(".traces figure:first-child figcaption:has-text('v1')")


def test_a_worker_killed_in_the_middle_of_a_step_raises_each_alarm_once(served_system, client):
    client.add_stream("KILLED", 5)
    client.send("KILLED", 300)
    client.watch("KILLED", "hotelling_t2")
    client.wait_until_judged()
    waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'records_event'::regclass"
    with served_system.sql() as sql:
        with sql.transaction():
            sql.execute(
                "LOCK records_event"
            )  # The worker gets this far with its points and its alarm written.
            client.send("KILLED", 10, shift=10)
            seconds_until(lambda: sql.execute(waiting).rowcount)
            workers = all_but_the_database(served_system)
            assert workers
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
        seconds_until(lambda: not alive(workers) and is_healthy(served_system.url))
        client.session.close()
        client.send("KILLED", 10, shift=10)
        client.wait_until_judged()
    assert [(alarm["points"], alarm["variables"][0]["name"]) for alarm in client.alarms("KILLED")] == [
        (20, "v1")
    ]
