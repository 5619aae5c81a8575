"""The table of coefficients that `summarize` returns, and its printed forms."""

import html
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from lineal.engine.arrays import Floats
from lineal.estimators.inputs import check_features, check_weights


class Forecast(NamedTuple):
    """What bounds a new row of a regression. Its mean has the variance ‖[1, x - centre] root‖²."""

    model: Any
    centre: Floats
    root: Floats
    noise_variance: float


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """One entry per term, the intercept first. What is withheld is NaN, and `notes` says why.

    For softmax, the terms of each class in turn are contrasts with the first class. `statistic`
    is t for regression and z otherwise. `conf_int` has the two ends of the `level` interval.
    """

    title: str
    terms: list[str]
    coef: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    conf_int: Floats
    level: float
    n_rows: float
    df_resid: float
    aic: float
    notes: list[str]
    r_squared: float | None = None
    adjusted_r_squared: float | None = None
    residual_std_error: float | None = None
    deviance: float | None = None
    null_deviance: float | None = None
    forecast: Forecast | None = None

    @property
    def odds_ratio(self) -> Floats | None:
        """exp(coef), for a classifier."""
        with np.errstate(over="ignore"):
            return None if self.deviance is None else np.exp(self.coef)

    def prediction_interval(
        self, X: Any, level: float | None = None, sample_weight: Any = None
    ) -> Floats:
        """The two ends of the range that holds each new row's target with probability `level`."""
        if self.forecast is None:
            raise ValueError(" ".join(["This fit has no prediction intervals.", *self.notes]))
        model, centre, root, noise_variance = self.forecast
        prediction = model.predict(X).reshape(-1)
        X = check_features(model, X, reset=False)
        rows = (
            (X - centre) @ root[1:]
            if isinstance(X, np.ndarray)
            else X @ root[1:] - centre @ root[1:]
        )
        variance = ((rows + root[0]) ** 2).sum(axis=1)
        with np.errstate(divide="ignore"):
            variance += noise_variance / check_weights(sample_weight, len(rows))
        margin = critical_value(self.level if level is None else level, self.df_resid)
        return np.asarray(prediction[:, None] + np.outer(np.sqrt(variance), [-margin, margin]))

    def to_frame(self, library: str = "pandas") -> Any:
        """A pandas frame indexed by term, or with `library="polars"` one with a `term` column."""
        if library == "polars":
            import polars

            return polars.DataFrame({"term": self.terms, **self._columns()})
        if library != "pandas":
            raise ValueError(f"library must be 'pandas' or 'polars'. Got {library!r} instead.")
        import pandas

        return pandas.DataFrame(self._columns(), index=pandas.Index(self.terms, name="term"))

    def __repr__(self) -> str:
        from rich.cells import cell_len

        rows = [[_printable(cell) for cell in row] for row in self._cells()]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        lines = []
        for term, *numbers in rows:
            padded = [cell.rjust(width) for cell, width in zip(numbers, widths[1:], strict=True)]
            lines.append("  ".join([term + " " * (widths[0] - cell_len(term)), *padded]).rstrip())
        lines.insert(1, "-" * cell_len(lines[0]))
        return "\n".join([_printable(self.title), *lines, *map(_printable, self._footer())])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            start = f'<{tag} style="text-align: right; padding: 0.2em 0.6em">'
            return "<tr>" + "".join(f"{start}{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        header, *body = self._cells()
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{html.escape(self.title)}</caption><thead>{row('th', header)}</thead>"
            f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>"
            + "".join(f"<p>{html.escape(line)}</p>" for line in self._footer())
            + "</div>"
        )

    def _columns(self) -> dict[str, Floats]:
        columns = {
            "coef": self.coef,
            "std_error": self.std_error,
            "statistic": self.statistic,
            "p_value": self.p_value,
            "conf_low": self.conf_int[:, 0],
            "conf_high": self.conf_int[:, 1],
        }
        return columns if self.odds_ratio is None else {**columns, "odds_ratio": self.odds_ratio}

    def _cells(self) -> list[list[str]]:
        tail = 50 * (1 - self.level)
        statistic = "t" if self.deviance is None else "z"
        header = [
            "coef",
            "std error",
            statistic,
            "p",
            f"{tail:g}%",
            f"{100 - tail:g}%",
            "odds ratio",
        ]
        formats = [".5g", ".4g", ".2f", ".3g", ".4g", ".4g", ".4g"]
        columns = [
            [name, *("" if np.isnan(value) else format(value, spec) for value in values)]
            for name, spec, values in zip(header, formats, self._columns().values(), strict=False)
            if not np.isnan(values).all()
        ]
        return [list(row) for row in zip(["term", *self.terms], *columns, strict=True)]

    def _footer(self) -> list[str]:
        figures = {
            "R²": self.r_squared,
            "adjusted R²": self.adjusted_r_squared,
            "residual std error": self.residual_std_error,
            "deviance": self.deviance,
            "null deviance": self.null_deviance,
            "AIC": self.aic,
        }
        shown = {name: x for name, x in figures.items() if x is not None and not np.isnan(x)}
        return [", ".join(f"{name} {value:.6g}" for name, value in shown.items()), *self.notes]


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95. Got {level!r} instead.")


def critical_value(level: float, df: float) -> float:
    check_level(level)
    return float(ndtri(0.5 + level / 2) if df == np.inf else stdtrit(df, 0.5 + level / 2))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
