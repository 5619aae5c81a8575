"""A pandas or polars frame, to named columns of numbers, moments, codes or text."""

from typing import Any

import polars as pl

from lineal.tables import limits
from lineal.tables.names import distinct_names


def from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        width = frame.collect_schema().len()
        limits.COLUMNS.check(width)
        limits.CELLS.check(width * frame.select(pl.len()).collect().item())
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif hasattr(frame, "iloc") and frame.ndim == 2:
        columns = [_from_pandas(values) for _, values in frame.items()]
    else:
        raise TypeError(f"Expected a path or a pandas or polars frame, got {type(frame).__name__}.")
    names = distinct_names(map(_name, frame.columns))
    return pl.DataFrame(dict(zip(names, map(_simple_type, columns), strict=True)))


def _name(label: object) -> str:
    """pandas has a tuple for a header of several rows."""
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _from_pandas(values: Any) -> pl.Series:
    """Through NumPy, because polars' own conversion needs pyarrow and refuses mixed objects."""
    kind = values.dtype.kind
    if kind in "iu" and values.hasnans:  # as floats, long ids would lose digits
        return pl.Series(values.to_numpy(dtype=object, na_value=None).tolist(), strict=False)
    if kind in "iufMm" and (array := values.to_numpy()).dtype != object:
        return pl.Series(array.astype(f"{kind}8[us]") if kind in "Mm" else array, nan_to_null=True)
    text = values.astype("string").to_numpy(dtype=object, na_value=None)
    return pl.Series(
        text.tolist(), dtype=pl.Categorical if values.dtype == "category" else pl.String
    )


def _simple_type(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_numeric() or dtype == pl.Date or dtype == pl.Datetime:
        return values
    if dtype == pl.Duration:
        return values.dt.total_seconds(fractional=True)
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return values.map_elements(str, return_dtype=pl.String)
    text = values.cast(pl.String)
    # As text, levels that are digits would be taken for quantities.
    if dtype in (pl.Categorical, pl.Enum) and text.str.contains(r"^-?\d+(\.0)?$").all():
        return text.cast(pl.Categorical)
    return text
