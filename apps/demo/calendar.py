"""Plays the example plant's stories in date order, up to today."""

import heapq
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import count

from django.utils import timezone

Story = Iterator[date]
"""Yields the day until which it waits. One that waits past today stays unfinished: that is the open work."""


class Calendar:
    def __init__(self, days: int) -> None:
        self.today = timezone.localdate()
        self.day = self.first_day = self.today - timedelta(days=days)
        self._waiting: list[tuple[date, int, Story]] = []
        self._order = count()

    def after(self, days: int) -> date:
        return self.day + timedelta(days=days)

    @property
    def now(self) -> datetime:
        return timezone.make_aware(datetime.combine(self.day, time(10)))

    def begin(self, story: Story, on: date) -> None:
        heapq.heappush(self._waiting, (on, next(self._order), story))

    def play(self) -> None:
        while self._waiting and self._waiting[0][0] < self.today:
            self.day, _order, story = heapq.heappop(self._waiting)
            if until := next(story, None):
                self.begin(story, max(until, self.day))
        self.day = self.today
