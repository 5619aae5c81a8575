"""What the plots take in common: an axes, one or several models, and names."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from sklearn.base import is_classifier


def axes(ax: Axes | None, projection: str | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # it picks a backend, which a caller's own figure needs not

        return pyplot.figure(layout="constrained").add_subplot(projection=projection)
    if projection and ax.name != projection:
        raise ValueError(f"This plot needs an axes made with projection={projection!r}.")
    return ax


def labelled(models: Any) -> dict[str, Any]:
    """One model needs no label. Several come as a dict by label, or as a list."""
    if isinstance(models, list | tuple):
        models = {f"{n}. {type(model).__name__}": model for n, model in enumerate(models, 1)}
    if not isinstance(models, Mapping):
        return {"": models}
    if not models:
        raise ValueError("There is no model to plot.")
    return {str(label): model for label, model in models.items()}


def column_names(X: Any, count: int) -> list[str]:
    if hasattr(X, "columns"):
        return list(map(str, X.columns))
    return ["x"] if count == 1 else [f"x{index}" for index in range(count)]


def name_of(values: Any, otherwise: str) -> str:
    return str(getattr(values, "name", None) or otherwise)


def score_name(model: Any, scoring: Any) -> str:
    if scoring is None:
        return "accuracy" if is_classifier(model) else "R²"
    return scoring if isinstance(scoring, str) else "score"


def classes_of(model: Any) -> Any:
    if not hasattr(model, "classes_"):
        raise ValueError(f"This plot needs a fitted classifier, not this {type(model).__name__}.")
    return model.classes_
