"""The same fit gives the same bits, wherever its small arrays happen to be allocated."""

import numpy as np
import pytest

import lineal


@pytest.mark.parametrize("shape", [(44, 4), (135, 5), (260, 9)])
@pytest.mark.parametrize("model", [lineal.RidgeCV(cv=3), lineal.LogisticRegression()], ids=repr)
def test_results_repeat_exactly(model, shape):
    rng = np.random.default_rng(0)
    X = 3 * rng.normal(size=shape) + 1
    y = X[:, 0] + 3 * rng.normal(size=len(X)) > 1
    results, clutter = set(), []
    for _ in range(20):
        clutter = [np.empty(size) for size in rng.integers(1, 20, 30)] + clutter[
            : rng.integers(200)
        ]
        model.fit(X.copy(), y)
        results.add(
            np.hstack([model.coef_.ravel(), getattr(model, "cv_scores_", X).ravel()]).tobytes()
        )
    assert len(results) == 1
