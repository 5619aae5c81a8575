"""Words and numbers for people, with a user's own text kept inert."""

import re

METRIC_NAMES = {
    "roc_auc": "AUC",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
# Control characters, and those that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with each control character spelt out, so that no terminal obeys it."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def figure(value: float | None) -> str:
    """A score to about four digits."""
    if value is None:
        return "-"
    size = abs(value)
    if size >= 1e12 or 0 < size < 0.0005:
        return f"{value:.2e}"
    return f"{value:,.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def rounded_figure(value: float | None) -> str:
    """For a score without a unit, where a hair from zero is worth no exponent and no sign."""
    return figure(value and round(value, 3) + 0.0)
