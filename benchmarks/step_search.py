"""For each step: someone who can take it, a record, what they might type, and any steps that must come first."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from typing import Any

from django.contrib import admin

from benchmarks.step_posts import Post, undone
from frame.records.models import AuditEntry, User
from frame.records.models.base import models_by_table
from frame.site.current import held_site
from frame.workflow.steps import Step, steps_of
from harness.every_page import oldest_records

TAKERS = ("qa", "qa2", "analyst", "admin", "reporter")
ALIKE_EVERYWHERE = ("comment", "attach", "site-fields")
"""Nearly every record type has these, so they are taken only on a nonconformance."""
MOST_RECORDS, TRIES_AT_ONCE, MOST_TRIES = 3, 5, 150
LONGEST_WALK, FRUITLESS_WALKS = 9, 10


class StepSearch:
    """First try each step on the site's records. Then walk on from them by chance, and try the rest on the way."""

    def __init__(self, wanted: Callable[[str], object]) -> None:
        self.users = [User.objects.get(username=name) for name in TAKERS]
        self.steps = {
            model: [
                step
                for step in steps_of(model)
                if step.name not in ALIKE_EVERYWHERE or model.__name__ == "Nonconformance"
            ]
            for model in admin.site._registry
        }
        self.left = [step for steps in self.steps.values() for step in steps if wanted(step.key)]
        self.found: list[Post] = []
        self._tries: Counter[Step] = Counter()

    def run(self) -> None:
        starts = {model: self._oldest(model) for model in self.steps if self._has_work_near(model)}
        for step in list(self.left):
            with undone():
                self._take(step, starts[step.model], (), Random(step.key))
        for model, records in starts.items():
            chance, fruitless = Random(model._meta.label), 0
            while self._has_work_near(model) and fruitless < FRUITLESS_WALKS:
                known = len(self.found)
                with undone():
                    self._walk(model, records, chance)
                fruitless = 0 if len(self.found) > known else fruitless + 1

    def _has_work_near(self, model: Any) -> bool:
        """A record's steps often make, or move, the records of its app that point at it."""
        parts = {relation.related_model for relation in model._meta.related_objects}
        near = {model, *(part for part in parts if part._meta.app_label == model._meta.app_label)}
        return bool(self.steps[model]) and any(step.model in near for step in self.left)

    def _oldest(self, model: Any) -> list[Any]:
        reader = next((user for user in self.users if user.has_role(*model.readers)), None)
        return oldest_records(model, reader) if reader else []

    def _walk(self, model: Any, oldest: list[Any], chance: Random) -> None:
        """Start from an old record or a new one. Go on with any record that the steps so far have written."""
        start, path = AuditEntry.objects.latest("pk").pk, ()
        can_add = any(not step.on_record for step in self.steps[model])
        old = chance.sample(oldest, 1) if oldest and not (can_add and chance.random() < 0.5) else []
        steps, records = [step for step in self.steps[model] if step.on_record == bool(old)], old
        for _move in range(LONGEST_WALK):
            in_order = sorted(steps, key=lambda step: chance.expovariate(self._appeal(step, path)))
            if not (
                post := next(filter(None, (self._take(s, records, path, chance) for s in in_order)), None)
            ):
                return
            path = (*path, post)
            records = self._written_since(start, old)
            steps = [step for kind in dict.fromkeys(map(type, records)) for step in self.steps[kind]]
            steps = [step for step in steps if step.on_record and step.name not in ALIKE_EVERYWHERE]

    def _appeal(self, step: Step, path: tuple[Post, ...]) -> float:
        """Prefer a step that was never taken, and next one that brings a record nearer to its end."""
        if step in self.left:
            return 1000
        return (6 if step.prompt else 1) / 10 ** sum(post.step is step for post in path)

    def _written_since(self, entry: int, old: list[Any]) -> list[Any]:
        written = AuditEntry.objects.filter(pk__gt=entry).order_by("pk").values_list("table_name", "row_id")
        ids: dict[Any, set[int]] = {type(record): {record.pk} for record in old}
        for table, pk in written:
            if self.steps.get(model := models_by_table()[table]):
                ids.setdefault(model, set()).add(pk)
        return [row for model in ids for row in model.objects.filter(pk__in=ids[model]).order_by("pk")[:5]]

    def _take(self, step: Step, records: list[Any], after: tuple[Post, ...], chance: Random) -> Post | None:
        """Return the first try that is accepted, and leave what it did in place."""
        if self._tries[step] >= MOST_TRIES:
            return None
        with held_site():
            possible = list(islice(self._possible(step, records, chance), 1 if after else MOST_RECORDS))
        for user, record in possible * TRIES_AT_ONCE:
            self._tries[step] += step in self.left
            if (post := Post.filled_in(step, user, record, after, chance)).take():
                if step in self.left:
                    self.left.remove(step)
                    self.found.append(post)
                return post
        return None

    def _possible(self, step: Step, records: list[Any], chance: Random) -> Iterator[tuple[User, Any]]:
        users = [user for user in self.users if user.has_role(*step.model.readers) and step.admits(user)]
        chance.shuffle(users)
        for record in [each for each in records if type(each) is step.model] if step.on_record else [None]:
            for user in users if not record or step.starts_from(record) else ():
                if not record or (_sees(user, record) and not step.refusal(user, record)):
                    yield user, record


def _sees(user: User, record: Any) -> bool:
    return type(record).visible_to(user).filter(pk=record.pk).exists()
