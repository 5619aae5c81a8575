"""Checks of constructor parameters, made at the start of `fit`."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    description: str
    test: Callable[[Any], bool]


def check_parameters(model: Any, rules: Mapping[str, Rule]) -> None:
    """Apply each rule whose parameter the model has."""
    values = vars(model)
    for name, rule in rules.items():
        if name in values and not rule.test(values[name]):
            raise ValueError(
                f"The {name!r} parameter of {type(model).__name__} must be {rule.description}. "
                f"Got {values[name]!r} instead."
            )


def number(description: str, test: Callable[[Any], bool]) -> Rule:
    return Rule(description, lambda value: isinstance(value, float | Real) and test(value))


def one_of(*choices: Any) -> Rule:
    return Rule(
        " or ".join(map(repr, choices)),
        lambda value: isinstance(value, str | None) and value in choices,
    )


def optional(rule: Rule) -> Rule:
    return Rule(f"{rule.description}, or None", lambda value: value is None or rule.test(value))


def one_or_many(rule: Rule) -> Rule:
    return Rule(
        f"{rule.description}, or a list of those",
        lambda value: (
            rule.test(value)
            or (np.ndim(value) == 1 and len(value) > 0 and all(map(rule.test, value)))
        ),
    )


BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
COUNT = Rule("a whole number above 0", lambda value: isinstance(value, Integral) and int(value) > 0)
FRACTION = number("a number from 0 to 1", lambda value: 0 <= value <= 1)
NOT_NEGATIVE = number("a finite number, 0 or more", lambda value: 0 <= value < math.inf)
POSITIVE = number("a finite number above 0", lambda value: 0 < value < math.inf)
THREADS = optional(
    Rule("a whole number other than 0", lambda value: isinstance(value, Integral) and value != 0)
)
CLASS_WEIGHT = Rule(
    "None, 'balanced' or a dict from class to weight",
    lambda value: isinstance(value, Mapping) or one_of(None, "balanced").test(value),
)
