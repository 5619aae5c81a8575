"""The choices of `--model`, and how the options become an estimator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, NamedTuple

import lineal
from lineal.study.options import Options
from lineal.tables.columns.target import Target
from lineal.tables.features.recipe import Recipe
from lineal.tables.notes import quote


class Family(NamedTuple):
    """The public names of its estimators. `penalty` is the parameter that their CV form tunes."""

    regressor: str | None = None
    classifier: str | None = None
    penalty: str | None = None
    is_exact: bool = True


FAMILIES = {
    "ols": Family("LinearRegression"),
    "ridge": Family("Ridge", penalty="alpha"),
    "lasso": Family("Lasso", penalty="alpha"),
    "elastic-net": Family("ElasticNet", penalty="alpha"),
    "logistic": Family(classifier="LogisticRegression", penalty="C"),
    "sgd": Family("SGDRegressor", "SGDClassifier", is_exact=False),
    "perceptron": Family(classifier="Perceptron", is_exact=False),
    "adaline": Family(classifier="Adaline", is_exact=False),
    "mlp": Family("MLPRegressor", "MLPClassifier", is_exact=False),
}


@dataclass(frozen=True)
class Candidate:
    """An unfitted estimator. `tuned` names the parameter that is still to be chosen, if any."""

    name: str
    estimator: Any
    tuned: str | None
    is_unpenalised: bool


def implied_task(options: Options) -> Any:
    """The task that the options ask for, in so many words or by a model that does only one."""
    if options.model is None:
        return options.task
    if options.model not in FAMILIES:
        raise ValueError(f"--model is one of {', '.join(FAMILIES)}, not {quote(options.model)}.")
    regressor, classifier, *_ = FAMILIES[options.model]
    only = "regression" if not classifier else "classification" if not regressor else None
    if only and options.task not in (None, only):
        raise ValueError(f"--model {options.model} is for {only}, not {options.task}.")
    return only or options.task


def choose_candidate(options: Options, target: Target, recipe: Recipe | None = None) -> Candidate:
    """The `recipe` says which features the penalty should take in standard units."""
    name = _family_name(options, bool(target.classes))
    family = FAMILIES[name]
    estimator = getattr(lineal, str(family.classifier if target.classes else family.regressor))()
    accepted = estimator.get_params()
    given = {
        "alpha": options.alpha if name != "ols" else options.alpha or None,
        "C": options.C,
        "l1_ratio": options.l1_ratio,
        "threshold": options.threshold,
        "class_weight": _class_weights(options.class_weight, target),
    }
    if options.no_penalty and name != "ols":
        given |= {"C": math.inf} if name == "logistic" else {"alpha": 0.0}
    settings = {key: value for key, value in given.items() if value is not None}
    for key in settings.keys() - accepted.keys():
        raise ValueError(f"--{key.replace('_', '-')} does not apply to --model {name}.")
    if "threshold" in settings and len(target.classes) != 2:
        raise ValueError("--threshold needs a target with two classes.")
    tuned = None if family.penalty in settings else family.penalty
    if options.rule and not tuned:
        raise ValueError("--rule applies only where the penalty is tuned.")
    if not family.is_exact:
        settings["random_state"] = options.seed
        if "penalty" in accepted and settings.keys() & {"alpha", "l1_ratio"}:
            settings["penalty"] = "elasticnet" if "l1_ratio" in settings else "l2"
    if name == "sgd" and target.classes:
        settings["loss"] = "log_loss"
    unpenalised = name == "ols" or settings.get("C") == math.inf
    # The neurons scale their inputs themselves, and without a penalty scale is immaterial.
    if recipe is not None and family.is_exact and not unpenalised:
        settings["standardize"] = [feature.standardize for feature in recipe.features()]
    return Candidate(name, estimator.set_params(**settings), tuned, unpenalised)


def cv_form(estimator: Any, **settings: Any) -> Any:
    """The estimator that tunes this one's penalty, with those of the settings that it takes."""
    searcher = getattr(lineal, f"{type(estimator).__name__}CV")
    settings = estimator.get_params() | settings
    settings["l1_ratios"] = [settings.get("l1_ratio")]
    return searcher(
        **{key: settings[key] for key in signature(searcher).parameters & settings.keys()}
    )


def penalty_of(estimator: Any) -> dict[str, float]:
    """The strength of the penalty, and its mix and the threshold where they are not the usual."""
    settings, usual = estimator.get_params(), {"l1_ratio": 0.0, "threshold": 0.5, "C": math.inf}
    values = {name: settings.get(name) for name in ("alpha", "C", "l1_ratio", "threshold")}
    if (penalty := settings.get("penalty", "elasticnet")) != "elasticnet":
        values = {"alpha": values["alpha"]} if penalty else {}
    return {name: float(x) for name, x in values.items() if x not in (None, usual.get(name))}


def _family_name(options: Options, classify: bool) -> str:
    if classify:
        return options.model or "logistic"
    name = options.model or ("ridge" if options.l1_ratio is None else "elastic-net")
    return "ols" if FAMILIES[name].penalty and (options.no_penalty or options.alpha == 0) else name


def _class_weights(given: str | Mapping[Any, float] | None, target: Target) -> Any:
    """`balanced`, or weights by label such as `yes=5,no=1`, keyed by the position of each class."""
    if given is None or given == "balanced" or not target.classes:
        return given
    pairs = (
        [each.rpartition("=")[::2] for each in given.split(",")]
        if isinstance(given, str)
        else given.items()
    )
    try:
        weights = {str(label): float(weight) for label, weight in pairs}
    except ValueError:
        raise ValueError("--class-weight is 'balanced', or pairs such as 'yes=5,no=1'.") from None
    return {target.position_of(label, "--class-weight"): w for label, w in weights.items()}
