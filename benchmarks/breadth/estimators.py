"""Time one estimator's fit and predictions against scikit-learn's."""

from functools import partial

from races.measure import ACCURACY

import lineal

from .accuracy import match_accuracy
from .samples import make_sample
from .timing import compare, timed

FIT_SECONDS, PREDICT_SECONDS = 0.06, 0.01  # spent on repeats
SCORE_SLACK = 0.1  # a few epochs in another order, or from other weights, differ by this much
ONE_ROW_VARIANTS = ("medium", "pandas", "polars", "csr")


def compare_estimator(cell, model, variant):
    sample = make_sample(variant, model.loss)
    settings = model.settings(sample)

    def fit(estimator):
        return estimator.fit(sample.given, sample.y, **sample.fit_options)

    ours = fit(getattr(lineal, model.estimator)(**settings))
    if model.solvers:
        excess, trials = match_accuracy(cell, model, sample, ours)
        runs = [timed(partial(fit, model.theirs(**settings, **t.parameters))) for t in trials]
        (_, theirs), trial = min(zip(runs, trials, strict=True), key=lambda pair: pair[0][0])
        remarks = _remarks_on_objective(excess, trial)
    else:
        theirs = fit(model.theirs(**settings))
        remarks = _remarks_on_score(ours, theirs, sample)
    yield compare(cell, "fit", partial(fit, ours), partial(fit, theirs), FIT_SECONDS, **remarks)

    calls = [(name, name, sample.given) for name in ("predict", "predict_proba")]
    if variant in ONE_ROW_VARIANTS:
        calls.append(("one row", "predict", sample.given[:1]))
    for label, method, X in calls:
        if hasattr(theirs, method):
            pair = [partial(getattr(estimator, method), X) for estimator in (ours, theirs)]
            for warm_up in pair:
                warm_up()
            yield compare(cell, label, *pair, PREDICT_SECONDS)


def _remarks_on_objective(our_excess, trial):
    if not our_excess <= ACCURACY:
        return {"wrong": True, "note": f"lineal is {our_excess:.0e} above the optimum"}
    note = trial.parameters.get("solver", "")
    if trial.excess > ACCURACY:
        note += f" never accurate: {trial.excess:.0e} above the optimum"
    return {"note": note.strip()}


def _remarks_on_score(ours, theirs, sample):
    our_score, their_score = (each.score(sample.given, sample.y) for each in (ours, theirs))
    note = f"training score {our_score:.2f} against {their_score:.2f}"
    return {"wrong": not our_score >= their_score - SCORE_SLACK, "note": note}
