"""The report's figures. They hold numbers only: a user's text is left to the browser, as HTML."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from lineal.study.diagnosis import Diagnosis
from lineal.study.errors import QuantityErrors
from lineal.study.records import Study
from lineal.views.figures import curves, scatters
from lineal.views.text import METRIC_NAMES

_SETTINGS: Any = {
    "figure.figsize": (4.2, 3.0),
    "font.size": 9.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "lineal",
}
_LOSS_NAMES = {"mse": "CV RMSE", "log_loss": "CV log loss"}


def draw_pictures(study: Study, diagnosis: Diagnosis) -> dict[str, str]:
    """Each figure that this study has, as a data address."""
    pictures, errors = {}, diagnosis.errors
    if tuning := study.tuning:
        details = tuning.parameter, tuning.chosen, _LOSS_NAMES[tuning.metric]
        pictures["tuning"] = _picture(curves.tuning, diagnosis.tuning, *details)
    if learning := diagnosis.learning:
        lines, metric = [learning.held_out, learning.training], METRIC_NAMES[learning.metric]
        pictures["learning"] = _picture(curves.scores_by_doubling, lines, metric)
    if isinstance(errors, QuantityErrors):
        pictures["predictions"] = _picture(scatters.predictions, errors.points)
        pictures["residuals"] = _picture(scatters.residuals, errors.points)
        return pictures
    if errors.roc:
        pictures["roc"] = _picture(curves.roc, [errors.roc])
    if errors.calibration:
        pictures["calibration"] = _picture(curves.calibration, errors.calibration)
    return pictures


def _picture(draw: Callable[..., object], *records: Any) -> str:
    svg = io.BytesIO()
    with mpl.rc_context():
        mpl.rcdefaults()  # the page must not depend on the user's matplotlibrc
        mpl.rcParams.update(_SETTINGS)
        figure = Figure(layout="tight")
        draw(figure.add_subplot(), *records)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
