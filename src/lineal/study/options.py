"""The user's say in a study. Each option is the command-line flag of that name."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from lineal.tables.options import TableOptions


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    model: str | None = None
    alpha: float | None = None
    C: float | None = None
    no_penalty: bool = False
    l1_ratio: float | None = None
    rule: Literal["min", "1se"] | None = None
    threshold: float | None = None
    class_weight: str | Mapping[Any, float] | None = None
    folds: int = 5
    test_size: float = 0.2
    seed: int = 0
    verbose: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = {
            "--alpha is a number from 0 up": self.alpha is None or 0 <= self.alpha < math.inf,
            "--C is above 0": self.C is None or self.C > 0,
            "--l1-ratio is from 0 to 1": self.l1_ratio is None or 0 <= self.l1_ratio <= 1,
            "--threshold is between 0 and 1": self.threshold is None or 0 < self.threshold < 1,
            "--test-size is a share between 0 and 1": 0 < self.test_size < 1,
            "--folds is at least 2": self.folds >= 2,
            "--degree is from 1 to 10": 1 <= self.degree <= 10,
            "--seed is from 0 to 4294967295": 0 <= self.seed < 2**32,
            "--rule is min or 1se": self.rule in (None, "min", "1se"),
            "--task is regression or classification": (
                self.task in (None, "regression", "classification")
            ),
            "--time and --group are two ways to split: choose one": not (self.time and self.group),
            "--alpha, --C and --no-penalty each set the penalty: choose one": (
                (self.alpha is not None) + (self.C is not None) + self.no_penalty <= 1
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(f"{rule}.")
