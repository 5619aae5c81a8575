"""The table of standard errors for a model without a penalty, in the user's own names."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from lineal.estimators.training import Prepared
from lineal.inference import Summary, summarize
from lineal.study.design import Design
from lineal.tables.notes import Notes

_MOST_TERMS = 1_000


def coefficient_table(model: Any, design: Design, notes: Notes) -> Summary | None:
    X, y, weights = design.whole.X, design.whole.data.y, design.whole.data.weights
    classes = design.schema.target.classes
    if X.shape[1] * max(len(classes) - 1, 1) > _MOST_TERMS:
        notes.warn(f"No table of coefficients: there are over {_MOST_TERMS:,} terms.")
        return None
    if len(classes) > 2:
        # The model knows its classes by position, and each contrast should bear a label.
        y, model = np.array(classes)[y], clone(model)
        if isinstance(X, Prepared):
            X = replace(X, classes=np.array(classes)[X.classes])
        if isinstance(model.class_weight, dict):
            model.class_weight = {classes[k]: w for k, w in model.class_weight.items()}
        model.fit(X, y, sample_weight=weights)
    names = [feature.name for feature in design.recipe.features()]
    return summarize(model, X, y, sample_weight=weights, names=names)
