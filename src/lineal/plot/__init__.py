"""Pictures of models. Each function draws on `ax`, or on a new figure, and returns the axes."""

from lineal.plot.answers import (
    boxes,
    calibration,
    confusion,
    decision_regions,
    fitted,
    predictions,
    residuals,
    roc,
)
from lineal.plot.functions import activations, logit, losses, odds
from lineal.plot.training import (
    learning_curve,
    learning_rates,
    loss_by_epoch,
    loss_by_weight,
    loss_surface,
)
from lineal.plot.weights import (
    coefficient_path,
    coefficients,
    nonzero_by_penalty,
    norm_by_penalty,
    scores_by_penalty,
)

__all__ = [
    "activations",
    "boxes",
    "calibration",
    "coefficient_path",
    "coefficients",
    "confusion",
    "decision_regions",
    "fitted",
    "learning_curve",
    "learning_rates",
    "logit",
    "loss_by_epoch",
    "loss_by_weight",
    "loss_surface",
    "losses",
    "nonzero_by_penalty",
    "norm_by_penalty",
    "odds",
    "predictions",
    "residuals",
    "roc",
    "scores_by_penalty",
]
