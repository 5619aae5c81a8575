"""Time a fit with its table of standard errors, which statsmodels makes in one step."""

import numpy as np
import statsmodels.api as sm

import lineal

from .estimators import FIT_SECONDS
from .samples import make_sample
from .timing import compare

VARIANTS = {
    "squared": ["tiny", "medium", "tall", "pandas", "weights", "raw"],
    "logistic": ["tiny", "medium", "tall", "fortran", "raw"],
    "softmax": ["tiny", "medium", "tall"],
}
AGREEMENT = 1e-3  # of standard errors, which move with the square root of an objective's error


def compare_summary(cell, loss, variant):
    sample = make_sample(variant, loss)
    with_constant = sm.add_constant(sample.given)

    def ours():
        model = (
            lineal.LinearRegression() if loss == "squared" else lineal.LogisticRegression(C=np.inf)
        )
        model.fit(sample.given, sample.y, **sample.fit_options)
        return _read(lineal.summarize(model, sample.given, sample.y, **sample.fit_options))

    def theirs():
        if sample.weights is not None:
            result = sm.WLS(sample.y, with_constant, sample.weights).fit()
        else:
            kind = {"squared": sm.OLS, "logistic": sm.Logit, "softmax": sm.MNLogit}[loss]
            result = kind(sample.y, with_constant).fit(disp=False)
        return np.transpose(result.bse), result.pvalues, result.conf_int()

    difference = np.abs(np.ravel(ours()[0]) / np.ravel(theirs()[0]) - 1).max()
    remarks = {"wrong": not difference <= AGREEMENT, "note": f"errors differ by {difference:.0e}"}
    yield compare(cell, "summarize", ours, theirs, FIT_SECONDS, **remarks)


def _read(summary):
    return summary.std_error, summary.p_value, summary.conf_int
