"""When a check is not working, someone is told. The press's checks break, and a monitor learns a new normal."""

from datetime import timedelta
from unittest.mock import patch

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.streams.services.silence import report_silence
from apps.streams.services.watching import catch_up
from harness.fixtures.process import Press
from tests.always.declaring import always, errand, event, opening
from tests.always.facts import attached, rows
from tests.always.subjects.alarms import the_press_reports
from tests.always.subjects.queues import NOT_YET


def _broken():
    return rows("streams.Watch").exclude(error="")


# Such a batch waits for the check to be mended, of which people are told.
NOT_YET["Batch"] = ~Q(Exists(_broken().filter(stream__spans__batch=OuterRef("pk"))))


@opening
def all_checks_work(walk):
    walk.outage, walk.silent = None, None


def _latest_notice():
    return rows("Notice").values_list("pk", flat=True).last() or 0


@event(lambda walk: 0 if _broken() else 0.5 if walk.outage is not None else 1.5)
def the_check_of_limits_breaks(walk):
    walk.outage = _latest_notice()
    with patch("apps.streams.services.watching.judge_limits", side_effect=ArithmeticError("It broke.")):
        return f"{the_press_reports(walk)}, and the check of its limits breaks"


@event(lambda walk: 3 * _broken().count())
def the_check_works_again(walk):
    catch_up(_broken())
    return "The check of the press's limits works again"


@event(lambda walk: 0 if walk.silent else 0.5)
def another_press_falls_silent(walk):
    press = Press(walk.people, "PRESS-2")
    press.run(3)
    walk.silent = press.stream
    rows("Stream", pk=press.stream.pk).update(heard_at=timezone.now() - timedelta(hours=2))
    report_silence()
    return "Another press falls silent"


def _are_told(record, since=0):
    notices = attached("Notice", record).filter(pk__gt=since, recipient__is_active=True)
    return notices.filter(recipient__roles__overlap=["analyst", "qa"]).exists()


@always(every=1)
def someone_is_told_of_data_that_is_not_being_judged(walk):
    if walk.outage is not None:
        stream = rows("Stream").get(pk=walk.press.stream.pk)
        if stream.watches.filter(position__lt=stream.count):
            assert _are_told(stream, walk.outage), "nobody was told that the press's limits are not checked"
            walk.reached.add("a broken check of which someone was told")


@always
def someone_is_told_of_a_silent_stream(walk):
    if walk.silent:
        assert any(map(_are_told, rows("Alarm", stream=walk.silent))), "nobody was told of the silence"
        walk.reached.add("a silence of which someone was told")


@errand
def a_monitored_press_runs_differently_for_good(walk):
    press = Press(walk.people, "PRESS-3", silent_minutes=None)
    press.run(400)
    press.watch()
    press.run(250, walk.do("Batch", None, "add", product=walk.product), weight=12)
    walk.do("Alarm", rows("Alarm", stream=press.stream).last(), "new-normal", "withdraw-new-normal")
