"""Checks of the arrays that users pass. Plain input takes a short cut to the same result."""

from typing import Any, NoReturn

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from lineal.engine.arrays import Floats, Indices

# Squares of larger values, summed over rows, overflow.
LARGEST_VALUE = 1e140
# Past this many cells, a pandas frame's types are looked at first: mixed ones convert to objects.
_SMALL_FRAME = 100_000


def check_features(model: Any, X: Any, *, reset: bool) -> Any:
    """X as a real array or compressed sparse matrix, recording or checking the model's columns.

    Values are not read here. Callers notice a result that is not finite in a pass that they make
    anyway, and then call `refuse_values`.
    """
    values, names = _plain(X)
    known = getattr(model, "feature_names_in_", None)
    if values is not None and reset and known is None:
        model.n_features_in_ = values.shape[1]
        if names is not None:
            model.feature_names_in_ = np.array(names, dtype=object)
        return values
    same_names = names == (known if known is None else known.tolist())
    if values is not None and same_names and values.shape[1] == model.n_features_in_:
        return values
    return validate_data(
        model,
        X,
        reset=reset,
        accept_sparse=["csr", "csc"],
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
    )


def _plain(X: Any) -> tuple[Any, list[str] | None]:
    """X's numbers and column names, or None where it takes scikit-learn to convert or refuse it."""
    names, kind = None, type(X)
    if kind.__name__ == "DataFrame" and kind.__module__.startswith(("pandas", "polars")):
        names = X.columns
        names = names if isinstance(names, list) else names.tolist()
        named = set(map(type, names)) == {str} and len(set(names)) == len(names)
        is_large_pandas = (
            kind.__module__.startswith("pandas") and len(X) * len(names) > _SMALL_FRAME
        )
        if not named or (is_large_pandas and not _holds_plain_numbers(X)):
            return None, None
        X = X.to_numpy()
    if type(X) is np.ndarray:
        usable = X.dtype.kind in "fiub" and X.itemsize <= 8
    else:
        usable = scipy.sparse.issparse(X) and X.format in ("csr", "csc") and X.dtype.char in "fd"
    return (X, names) if usable and X.ndim == 2 and all(X.shape) else (None, None)


def _holds_plain_numbers(frame: Any) -> bool:
    dtypes = set(frame.dtypes.values)
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes)


def refuse_values(model: Any, X: Any) -> NoReturn:
    """Name the first value of X that arithmetic cannot use."""
    if scipy.sparse.issparse(X):
        entries = X.tocoo()
        unusable = np.flatnonzero(~(np.abs(entries.data) <= np.float64(LARGEST_VALUE)))[:1]
        found = [(entries.row[e], entries.col[e], entries.data[e]) for e in unusable]
    else:
        places = np.argwhere(~(np.abs(X) <= np.float64(LARGEST_VALUE)))[:1]
        found = [(row, column, X[row, column]) for row, column in places]
    for row, column, value in found:
        place = f"row {row}, column {column_name(model, column)}"
        raise ValueError(f"X contains {_describe(value)} at {place}. {_remedy(value)}")
    raise ValueError("The values of X are so large that sums over them overflow. Rescale them.")


def column_name(model: Any, column: int) -> str:
    names = getattr(model, "feature_names_in_", None)
    return str(column) if names is None else repr(str(names[column]))


def check_numeric_target(model: Any, y: Any, n_rows: int, *, several: bool = True) -> Floats:
    """y as finite floats: a vector, or a column per target if `several` are allowed."""
    require_target(model, y)
    if not (type(y) is np.ndarray and y.dtype.kind in "fiub" and y.ndim in (1, 2) and y.size):
        y = check_array(
            y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="y"
        )
    if y.ndim == 2 and not several:
        y = column_or_1d(y, warn=True)
    target: Floats = np.ascontiguousarray(y, dtype=np.float64)
    require_length("y", target, n_rows)
    _require_usable("y", target)
    return target


def check_labels(model: Any, y: Any, n_rows: int) -> tuple[NDArray[Any], Indices]:
    """The sorted classes of y, and each row's position among them."""
    require_target(model, y)
    if not (type(y) is np.ndarray and y.ndim == 1):
        y = column_or_1d(y, warn=True)
    require_length("y", y, n_rows)
    if y.dtype.kind == "f":
        _require_usable("y", y)
    if y.dtype.kind in "fiub" and y.min() >= 0 and y.max() < 1024:
        numbers = y.astype(np.intp)
        if y.dtype.kind != "f" or (numbers == y).all():  # Counting beats sorting.
            present = np.bincount(numbers) > 0
            codes = numbers if present.all() else (present.cumsum() - 1)[numbers]
            return present.nonzero()[0].astype(y.dtype), codes
    if y.dtype.kind == "O" and any(map(_is_missing, set(y))):
        raise ValueError("y contains a missing label (None or NaN). Drop those rows.")
    check_classification_targets(y)
    classes = np.unique(y) if y.dtype.kind != "O" else np.array(sorted(set(y)), dtype=object)
    return classes, np.searchsorted(classes, y)


def require_two_classes(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"A classifier needs two classes or more, but y has one class: {classes.tolist()[0]!r}."
        )


def check_weights(sample_weight: Any, n_rows: int, *, may_vanish: bool = False) -> Floats:
    """One finite, non-negative weight per row, not all zero unless they `may_vanish`."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.asarray(sample_weight, dtype=np.float64)
    if weight.ndim > 1:
        raise ValueError(f"sample_weight must be one-dimensional, but has shape {weight.shape}.")
    weight = np.full(n_rows, weight) if weight.ndim == 0 else np.ascontiguousarray(weight)
    require_length("sample_weight", weight, n_rows)
    _require_usable("sample_weight", weight)
    if weight.min() < 0:
        raise ValueError(f"sample_weight is negative at row {np.argmax(weight < 0)}.")
    if not (may_vanish or weight.any()):
        raise ValueError("Every sample_weight is zero. At least one must be positive.")
    return weight


def class_multipliers(class_weight: Any, classes: NDArray[Any], totals: Floats) -> Floats:
    """The factor that `class_weight` puts on each class, given each class's total weight."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        present = totals > 0
        balanced: Floats = totals.sum() / present.sum() / np.where(present, totals, np.inf)
        return balanced
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but is {class_weight}.")
    return factors


def require_target(model: Any, y: Any) -> None:
    if y is None:
        raise ValueError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )


def require_length(name: str, values: NDArray[Any], n_rows: int) -> None:
    if len(values) != n_rows:
        raise ValueError(
            f"Inconsistent numbers of samples: X has {n_rows} rows, but {name} has {len(values)}."
        )


def require_usable_features(model: Any, X: Any) -> None:
    """Read all of X, for callers whose own passes skip some rows."""
    values = X.data if scipy.sparse.issparse(X) else X
    if values.size and not _is_usable(values):
        refuse_values(model, X)


def _is_usable(values: NDArray[Any]) -> bool:
    return max(-float(values.min()), float(values.max())) <= LARGEST_VALUE


def _is_missing(label: Any) -> bool:
    # NaN is unequal to itself, and pandas' NA answers neither True nor False.
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def _require_usable(name: str, values: Floats) -> None:
    if not _is_usable(values):
        place = tuple(np.argwhere(~(np.abs(values) <= np.float64(LARGEST_VALUE)))[0])
        value = values[place]
        raise ValueError(f"{name} contains {_describe(value)} at row {place[0]}. {_remedy(value)}")


def _describe(value: float) -> str:
    return "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"


def _remedy(value: float) -> str:
    if np.isfinite(value):
        return f"Values beyond {LARGEST_VALUE:g} are too large to square. Rescale them."
    return "Fill it in or drop the row."
