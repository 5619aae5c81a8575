"""Warnings about a fit, attributed to the line that asked for it."""

import inspect
import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from lineal.engine.solution import Solution, Trouble
from lineal.estimators.inputs import column_name

_MOST_NAMES = 8
_CAUSES = {
    Trouble.ITERATIONS: "it reached max_iter. Raise max_iter, or strengthen the penalty.",
    Trouble.COLLINEAR: (
        "some columns are so nearly dependent that rounding hides their effect. Drop the "
        "redundant ones, or strengthen the penalty."
    ),
    Trouble.STALLED: "rounding error stopped its progress. Loosen tol, or strengthen the penalty.",
}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest caller outside lineal, however deep the call."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("lineal."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_trouble(model: Any, solution: Solution, subject: str) -> None:
    if solution.trouble is Trouble.SEPARATED:
        names = listed([column_name(model, column) for column in solution.culprits])
        warn(
            f"{subject} has no finite estimate: the classes are separated by column {names}, so "
            "the coefficients would grow without end. Use a penalty (a finite C), or leave out "
            "what separates them.",
            ConvergenceWarning,
        )
    elif solution.trouble is not None:
        warn(
            f"{subject} is not known to be within tol={model.tol:g} of the optimum (the evidence "
            f"allows {solution.gap.relative:.1e}): {_CAUSES[solution.trouble]}",
            ConvergenceWarning,
        )


def listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + " and others" * (len(names) > _MOST_NAMES)
