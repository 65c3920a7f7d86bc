"""Notices about the process. They go to whoever may answer an alarm."""

from collections.abc import Iterable

from apps.streams.models import Alarm
from frame.notifications.outgoing import notify
from frame.phrases import Message
from frame.records.models import Listed
from frame.workflow.steps import step_named


def tell(news: Iterable[tuple[Listed | None, Message]]) -> None:
    notify(step_named(Alarm, "acknowledge").people(), news)
