"""What a module in `subjects` adds to every walk:

- `@opening`: what the site has before the first move;
- `drive(model, step=weight, ...)` for every step of a record type, and `@answers` where a form needs help;
- `@event(weight)`: what arrives from outside, such as a result;
- `@errand`: a run of steps that leads where chance seldom does;
- `@always`: a rule, which asserts what must hold after a move.
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from tests.always import product, subjects
from tests.always.facts import model

ONWARD, ASIDE = 10, 0.5
"""The weights of a step that brings a record nearer to its end, and of any other."""
ON_ANY_RECORD = {"comment": 0.05, "attach": 0.05, "site-fields": 0.01}
STEPS, ANSWERS, EVENTS, OPENINGS, ERRANDS, RULES = {}, {}, [], [], [], []


def drive(name, /, **weights):
    """Give each step of a record type its weight. Write a hyphen in a step's name as an underscore."""
    STEPS.setdefault(name, {}).update({step.replace("_", "-"): weight for step, weight in weights.items()})


def answers(name, *steps):
    """Register `function(walk, record)`, which returns values for some of the form's fields."""

    def register(function):
        ANSWERS.update({(name, step): function for step in steps})
        return function

    return register


def event(weight):
    """Register `function(walk)`, which returns what happened in words. The weight may be a function of the walk."""
    return lambda function: EVENTS.append((function, weight)) or function


def opening(function):
    OPENINGS.append(function)
    return function


def errand(function):
    """Register `function(walk)`, which takes steps with `walk.do`. The seeds share the errands out in turn."""
    ERRANDS.append(function)
    return function


def always(function=None, /, *, after=None, every=3):
    """Register `rule(walk)`, which is checked once in `every` moves, and at the end.

    With `after=(model, step)` it is `rule(walk, record)`, and is checked whenever that step has been taken.
    """

    def register(rule):
        RULES.append((rule, after, every))
        return rule

    return register(function) if function else register


def load_subjects(names=None):
    for name in names or sorted(module.name for module in pkgutil.iter_modules(subjects.__path__)):
        import_module(f"{subjects.__name__}.{name}")


def driven_steps():
    return {f"{name}.{step}" for name, weights in STEPS.items() for step, weight in weights.items() if weight}


def title_of(rule, after):
    return f"{rule.__name__} after {'.'.join(after)}" if after else rule.__name__


def undriven_steps():
    """Name the steps that a driven record type has gained or lost since its subject was written."""
    return sorted(
        f"{name}.{step}"
        for name, weights in STEPS.items()
        for step in {step.name for step in product.steps_of(model(name))} - set(ON_ANY_RECORD) ^ set(weights)
    )


@dataclass
class Move:
    name: str = ""
    """The record type, as it was given to `drive`."""
    step: Any = None
    record: Any = None
    user: Any = None
