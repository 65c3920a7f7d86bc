"""A seeded walk through a small site: people take whatever steps they can, and the rules are checked as they go."""

import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import cache as cache_calls

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.test import TestCase

from harness.fixtures.people import People, proof
from qms.runtime.folder import CHAIN_HEAD
from tests.always import product
from tests.always.declaring import (
    ANSWERS,
    ERRANDS,
    EVENTS,
    ON_ANY_RECORD,
    ONWARD,
    OPENINGS,
    RULES,
    STEPS,
    Move,
    title_of,
)
from tests.always.facts import model, rows
from tests.always.filling import fill

CURIOUS_AFTER = 100
"""After this move someone runs an errand. Then people prefer the steps that nobody has taken yet."""
TRIES = 40
"""A form is filled in by chance, so a step that can be taken may be refused a few times."""


class Broken(AssertionError):
    """A rule does not hold. The message tells the whole story."""


class Stuck(Exception):
    """Nobody can take an errand's next step. What the walk did before may well stand in its way."""


class Walk:
    def __init__(self, seed, people, rules=None):
        self.seed, self.chance, self.people = seed, random.Random(seed), people
        self.rules = [each for each in RULES if rules is None or each[0].__name__ in rules]
        self.users = [people.qa, people.qa2, people.analyst, people.reporter, people.auditor]
        self.story, self.last, self.cut_short, self.checked = [], Move(user=people.qa), "", set()
        self.taken, self.reached, self._done, self._refused = Counter(), set(), Counter(), Counter()
        # Each walk has its own temper. Faults that need many steps of one kind, or none, are then found sooner.
        self.hurry = self.chance.choice([0.3, 0.9])
        self.weights = {
            (name, step): weight * (1 if weight >= ONWARD else _appetite(seed, name, step))
            for name, weights in STEPS.items()
            for step, weight in (ON_ANY_RECORD | weights).items()
        }
        self.steps = [(name, step) for name in STEPS for step in product.steps_of(model(name))]
        for function in OPENINGS:
            function(self)

    def run(self, moves, lead_in=None):
        """Make this many moves that the product accepts. A long walk's errand comes on top of them."""
        try:
            if lead_in:
                lead_in(self)
            self._wander(min(moves, CURIOUS_AFTER))
            if moves > CURIOUS_AFTER:
                self._run_errand()
                self._wander(moves - CURIOUS_AFTER)
            self.last = Move()
            self._check(0)
        except Broken:
            raise
        except Exception as error:
            step = self.last.step and self.last.step.name
            error.add_note(self._told(f"It happened in {step} of {self.last.record}."))
            raise

    def _wander(self, moves):
        """Give up after ten times as many tries."""
        end = len(self.story) + moves
        for _try in range(10 * moves):
            if self._move():
                self._check(len(self.story))
            if len(self.story) >= end:
                break

    def _run_errand(self):
        if ERRANDS:
            try:
                ERRANDS[self.seed % len(ERRANDS)](self)
            except (Stuck, ValidationError) as refusal:
                self.story.append(f"The errand ends early: {refusal}")
                self.cut_short = self.story[-1]

    def do(self, name, record, /, *step_names, **given):
        """Have anyone who can take these steps in turn, as moves. Return the record: with none given, the new one."""
        for step_name in step_names:
            step = self.step(name, step_name)
            record = record and rows(name).get(pk=record.pk)
            users = self.offered_to(step, record)
            moves = (Move(name, step, record, user) for user in (users * TRIES)[:TRIES])
            if not any(self.make(move, given=given) for move in moves):
                raise Stuck(f"{step_name} of {record or name}: {self.refusal if users else 'not offered'}")
            record = record or rows(name).last()
            self._check(len(self.story))
        return record

    def can(self, name, record, step_name):
        """Say whether anyone can take this step now, so that it shows on the trail. Nothing of it stays."""
        step, self.refusal = self.step(name, step_name), "It is offered to nobody."
        users = self.offered_to(step, rows(name).get(pk=record.pk))
        latest = rows("AuditEntry").last()
        for user in (users * TRIES)[:TRIES]:
            with _undone():
                if self.attempt(Move(name, step, rows(name).get(pk=record.pk), user)) is not None:
                    self.refusal = "It left nothing on the trail."
                    return rows("AuditEntry", pk__gt=latest.pk, actor=user.username).exists()
        return False

    def step(self, name, step_name):
        return next(step for each, step in self.steps if (each, step.name) == (name, step_name))

    def offered_to(self, step, record):
        users = [
            user for user in self.chance.sample(self.users, len(self.users)) if user.has_role(*step.roles)
        ]
        return [user for user in users if record is None or product.is_offered(step, record, user)]

    def someone(self, may=lambda user: True):
        """Choose who acts. In a hurried walk, whoever acted last carries on alone for as long as they can."""
        users = [user for user in self.users if may(user)]
        if self.last.user in users and self.chance.random() < self.hurry:
            return self.last.user
        return self.chance.choice(users or self.users)

    def take(self, user, record, step_name, /, **given):
        """Take a step for an opening or an event. Other fields stay as the form shows them."""
        step = next(step for step in product.steps_of(type(record)) if step.name == step_name)
        form = product.form_of(step, record, user)
        return self._post(step, record, user, *fill(form, self.chance, {**_as_shown(form), **given}))

    def attempt(self, move, seen=None, by_chance=False, given=None):
        """Fill in the form and post it. Return what was typed, or None if it was refused."""
        answer = ANSWERS.get((move.name, move.step.name), lambda walk, record: {})
        form = product.form_of(move.step, move.record, move.user)
        data, files = fill(
            form, self.chance, ({} if by_chance else answer(self, move.record)) | (given or {})
        )
        try:
            self._post(move.step, move.record, move.user, data, files, seen)
        except (ValidationError, PermissionDenied) as refusal:
            self.refusal = refusal
            return None
        return data

    def try_out(self, move, by_chance=False, given=None):
        """Really take a step, and undo it. Return what was typed, or None if it was refused."""
        with _undone():
            fresh = replace(move, record=rows(move.name).get(pk=move.record.pk))
            return self.attempt(fresh, by_chance=by_chance, given=given)

    def _post(self, step, record, user, data, files, seen=None):
        form = product.form_of(step, record, user, data, files)
        if not form.is_valid():
            raise ValidationError(form.errors.as_text())
        values = form.cleaned_data | ({"proof": proof(user)} if step.signs else {})
        with TestCase.captureOnCommitCallbacks(execute=True), transaction.atomic():
            return step.take(user, record, values, seen)

    def _move(self):
        options = {function: weight(self) if callable(weight) else weight for function, weight in EVENTS}
        options |= {(name, step): self._weight(name, step.name) for name, step in self.steps}
        records = cache_calls(self._records)
        while True:
            (choice,) = self.chance.choices(list(options), list(options.values()))
            if callable(choice):
                return self._happen(choice)
            name, step = choice
            user = self.someone(lambda user, step=step: user.has_role(*step.roles))
            for record in records(name) if step.on_record else [None]:
                key = name, step.name, record and record.pk
                if self.chance.random() * 5 ** (self._done[key] + self._refused[key]) > 1:
                    continue
                # Now and then someone follows an old link, or calls the API, where no button is offered.
                if record is None or self.chance.random() < 0.01 or product.is_offered(step, record, user):
                    return self.make(Move(name, step, record, user))
            options[choice] /= 10

    def _weight(self, name, step):
        is_untried = STEPS[name].get(step) and not self.taken[f"{name}.{step}"]
        if is_untried and len(self.story) >= CURIOUS_AFTER:
            return 3 * ONWARD
        return self.weights.get((name, step), 0)

    def _records(self, name):
        """Return some records of a type: often the oldest first, so that they get finished, and seldom history."""
        live = [
            record
            for record in rows(name)
            if not (getattr(record, "source_system", "") or getattr(record, "status", "") == "history")
            or self.chance.random() < 0.03
        ]
        return live if self.chance.random() < 0.5 else self.chance.sample(live, len(live))

    def make(self, move, seen=None, given=None):
        """Attempt a move, and note it. What was done or refused grows less likely, so that a walk gets far."""
        self.last, key = move, (move.name, move.step.name, move.record and move.record.pk)
        if (typed := self.attempt(move, seen, given=given)) is None:
            self._refused[key] += 0.5
            return False
        for counts, kept in ((self._done, 0.98), (self._refused, 0.8)):
            for other in counts:
                counts[other] *= kept
        self._done[key] += 1
        self.taken[f"{move.name}.{move.step.name}"] += 1
        self.story.append(f"{move.user.username}: {move.step.name} {move.record or move.name} {typed or ''}")
        return True

    def _happen(self, function):
        self.last, known = Move(user=self.last.user), len(self.story)
        try:
            with TestCase.captureOnCommitCallbacks(execute=True), transaction.atomic():
                told = function(self)
        except (ValidationError, PermissionDenied):
            return False
        self.story += filter(None, [told])
        return len(self.story) > known

    def _check(self, number):
        """A rule that tries steps out draws its own chances, so the moves do not depend on the rules."""
        step = self.last.step and (self.last.name, self.last.step.name)
        of_the_moves, self.chance = self.chance, random.Random(str((self.seed, number)))
        for rule, after, every in self.rules:
            if after != step if after else number % every:
                continue
            self.checked.add(title_of(rule, after))
            try:
                rule(self, *rows(after[0], pk=self.last.record.pk) if after else [])
            except AssertionError as error:
                raise Broken(self._told(f"{rule.__name__}: {error}")) from error
        self.chance = of_the_moves

    def _told(self, ending):
        moves = "\n".join(f"{number:4} {line}" for number, line in enumerate(self.story, 1))
        return f"{moves}\nSeed {self.seed}, after move {len(self.story)}. {ending}"


@contextmanager
def _undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def _appetite(*seed_and_step):
    """Drawn apart from the walk's own chances, so that a new step leaves the others' weights as they were."""
    return random.Random(str(seed_and_step)).choice([0, 0, 1, 4])


def _as_shown(form):
    return {name: form[name].initial for name in form.fields}


def walk_from(seed, moves, rules=None, lead_in=None):
    """Return the finished walk, of which nothing stays stored. `lead_in(walk)` comes before its first move."""
    try:
        with _undone():
            walk = Walk(seed, People(), rules)
            walk.run(moves, lead_in)
    finally:
        (settings.DATA_DIR / CHAIN_HEAD).unlink(missing_ok=True)
        cache.clear()
    return walk
