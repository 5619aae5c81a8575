"""What is on the axes is checked against scikit-learn, NumPy or arithmetic."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn import datasets, linear_model, metrics, model_selection
from sklearn.calibration import calibration_curve

import lineal
from lineal import plot

X, Y = datasets.load_diabetes(return_X_y=True)
BMI, IS_HIGH = X[:, [2]], Y > 140
FOLDS = model_selection.KFold(3)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def texts(ax):
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def batch_descent(**settings):
    plain = {"learning_rate": "constant", "batch_size": "full", "penalty": None, "tol": None}
    return lineal.SGDRegressor(**plain, **settings)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_fitted_line_is_least_squares(ax, frame):
    table = frame({"bmi": BMI[:, 0]})
    assert plot.fitted(lineal.LinearRegression().fit(table, Y), table, Y, ax=ax) is ax
    x, y = ax.lines[1].get_data()
    np.testing.assert_allclose(y, np.polyval(np.polyfit(BMI[:, 0], Y, 1), x))
    assert ax.get_xlabel() == "bmi"


def test_two_columns_need_a_3d_axes(ax):
    model = lineal.Ridge().fit(X[:, :2], Y)
    assert plot.fitted(model, X[:, :2], Y, ax=Figure().add_subplot(projection="3d")).collections
    with pytest.raises(ValueError, match="projection='3d'"):
        plot.fitted(model, X[:, :2], Y, ax=ax)


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (plot.odds, lambda p: p / (1 - p)),
        (plot.logit, lambda p: np.log(p / (1 - p))),
        (lambda ax: plot.activations("sigmoid", ax=ax), lambda z: 1 / (1 + np.exp(-z))),
        (lambda ax: plot.losses("log", ax=ax), lambda z: np.log(1 + np.exp(-z))),
        (lambda ax: plot.losses("hinge", ax=ax), lambda z: np.maximum(1 - z, 0)),
    ],
)
def test_functions(ax, draw, truth):
    x, y = draw(ax=ax).lines[0].get_data()
    np.testing.assert_allclose(y, truth(x), atol=1e-12)


def test_regions_lie_under_their_own_rows(ax):
    corners, labels = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), ["a", "b", "a", "b"]
    plot.decision_regions(lineal.LogisticRegression().fit(corners, labels), corners, labels, ax=ax)
    tints = ax.images[0].get_array()
    for edge, rows in zip((tints[0], tints[-1]), ax.lines, strict=True):
        np.testing.assert_allclose(edge[:, :3], [mpl.colors.to_rgb(rows.get_color())] * len(edge))
    assert list(ax.lines[1].get_ydata()) == [1, 1]


def test_path_of_descent_follows_the_gradient(ax):
    model = batch_descent(eta0=0.5, max_iter=3)
    plot.loss_surface(model, BMI, Y, coef_init=[5.0], intercept_init=[1.0], ax=ax)
    path, design = [np.array([5.0, 1.0])], np.column_stack([BMI, np.ones(len(Y))])
    for _ in range(3):
        path.append(path[-1] - 0.5 * design.T @ (design @ path[-1] - Y) / len(Y))
    np.testing.assert_allclose(ax.lines[0].get_xydata(), path)
    assert not hasattr(model, "coef_")


def test_loss_by_weight_is_half_the_squared_error(ax):
    weights, losses = (
        plot.loss_by_weight(lineal.LinearRegression().fit(BMI, Y), BMI, Y, ax=ax)
        .lines[0]
        .get_data()
    )
    np.testing.assert_allclose(losses, np.mean((Y[:, None] - BMI * weights - Y.mean()) ** 2, 0) / 2)


def test_a_rate_that_overflows_is_named(ax):
    plot.learning_rates(batch_descent(max_iter=400), BMI, Y, [0.1, 1.0, 1e3], ax=ax)
    slow, quick, _ = (line.get_ydata() for line in ax.lines)
    assert quick[-1] < slow[-1] < slow[0]
    assert "step 1000: overflowed" in texts(ax)


def test_penalty_curves_match_scikit_learn():
    alphas, (path, norm, count, score) = [0.1, 0.5, 2.0], Figure().subplots(4)
    peer = linear_model.Lasso(tol=1e-10)
    coefs = np.array([peer.set_params(alpha=alpha).fit(X, Y).coef_ for alpha in alphas])
    for line in plot.coefficient_path(lineal.Lasso(), X, Y, alphas, ax=path).lines:
        assert np.abs(coefs.T - line.get_ydata()).max(axis=1).min() < 0.01
    plot.norm_by_penalty(lineal.Lasso(), X, Y, alphas, ax=norm)
    np.testing.assert_allclose(norm.lines[0].get_ydata(), np.linalg.norm(coefs, axis=1), 1e-4)
    plot.nonzero_by_penalty(lineal.Lasso(), X, Y, alphas, ax=count)
    assert list(count.lines[0].get_ydata()) == list((coefs != 0).sum(axis=1))
    plot.scores_by_penalty(lineal.Lasso(), X, Y, alphas, cv=FOLDS, ax=score)
    expected = model_selection.cross_val_score(peer, X, Y, cv=FOLDS).mean()
    assert score.lines[1].get_ydata()[-1] == pytest.approx(expected, abs=1e-4)


def test_learning_curve_ends_at_the_cv_score(ax):
    plot.learning_curve(lineal.Ridge(), X[:441], Y[:441], cv=FOLDS, ax=ax)
    expected = model_selection.cross_val_score(linear_model.Ridge(), X[:441], Y[:441], cv=FOLDS)
    assert ax.lines[1].get_ydata()[-1] == pytest.approx(expected.mean())


def test_class_plots_match_scikit_learn():
    model, (roc, bins, counts) = lineal.LogisticRegression().fit(X, IS_HIGH), Figure().subplots(3)
    chances = model.predict_proba(X)[:, 1]
    area = metrics.auc(*plot.roc(model, X, IS_HIGH, ax=roc).lines[1].get_data())
    assert area == pytest.approx(metrics.roc_auc_score(IS_HIGH, chances), abs=1e-3)
    drawn = plot.calibration(model, X, IS_HIGH, ax=bins).collections[0].get_offsets().T
    np.testing.assert_allclose(drawn[::-1], calibration_curve(IS_HIGH, chances, n_bins=10))
    numbers = [int(text.get_text()) for text in plot.confusion(model, X, IS_HIGH, ax=counts).texts]
    assert numbers == metrics.confusion_matrix(IS_HIGH, model.predict(X)).ravel().tolist()


def test_many_rows_are_sampled_but_the_worst_stays(ax):
    x = np.random.default_rng(0).normal(size=(200_000, 1))
    model, y = lineal.LinearRegression().fit(x, x[:, 0]), x[:, 0].copy()
    y[12_345] += 50
    errors = plot.residuals(model, x, y, ax=ax).lines[1].get_ydata()
    assert len(errors) < 2_000
    assert errors.max() == pytest.approx(50)
    assert "of 200,000 rows" in texts(ax)


def test_boxes_have_quartiles_and_outliers(ax):
    plot.boxes([1, 2, 3, 4, 5, 6, 7, 8, 100, np.nan], ["a"] * 10, ax=ax)
    assert [list(line.get_xdata()) for line in ax.lines] == [[3, 1], [7, 8], [5, 5], [100]]


def test_names_stay_text_and_settings_stay_put(ax):
    before, names = dict(mpl.rcParams), [r"$\frac{$", "$a$ to $b$", "[x]"]
    model = lineal.Ridge().fit(pd.DataFrame(X[:, :3], columns=names), Y)
    drawn = texts(plot.coefficients({"_$one$": model}, ax=ax))
    assert all(f">{name}<" in drawn for name in [*names, "_$one$"])
    assert [bar.get_width() for bar in ax.patches] == sorted(model.coef_, key=abs, reverse=True)
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ridge: plot.fitted(ridge, X, Y), r"shape \(rows, 1 or 2\)"),
        (lambda ridge: plot.residuals(ridge, X, Y[1:]), "one value for each of 442 rows"),
        (lambda ridge: plot.confusion(ridge, X, Y), "needs a fitted classifier"),
        (lambda ridge: plot.loss_by_epoch(ridge), "no history_"),
        (lambda ridge: plot.coefficients(ridge, names=["a"]), "1 names for 10"),
        (lambda ridge: plot.coefficients(lineal.Ridge()), "no coef_"),
        (lambda ridge: plot.norm_by_penalty(lineal.LinearRegression(), X, Y), "no alpha or C"),
        (lambda ridge: plot.activations("swish"), "no curve 'swish'"),
    ],
)
def test_bad_arguments(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(lineal.Ridge().fit(X, Y))
