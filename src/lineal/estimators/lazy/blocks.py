"""Dask collections as row blocks that belong together."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import dask
import dask.array
import numpy as np

from lineal.engine.arrays import Indices
from lineal.engine.matrices.dask_rows import Chain, Delayed, compute
from lineal.estimators import inputs
from lineal.estimators.lazy import is_lazy

_ALIGNMENT = "Take them from one Dask collection, or make them arrays of known chunk sizes."


def check_columns(model: Any, X: Any, *, reset: bool) -> Any:
    """Record or check the model's columns, without reading a row. Returns a stand-in row."""
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError("X needs two dimensions, and a known number of columns.")
    row: Any = np.zeros((1, X.shape[1]))
    if _is_frame(X):
        for name, dtype in X.dtypes.items():
            if dtype.kind not in "fiub":
                raise ValueError(f"Column {name!r} of X holds {dtype}, not numbers. Encode it.")
        row = type(X._meta)(row, columns=X.columns)
    elif X.dtype.kind not in "fiub":
        raise ValueError(f"X holds {X.dtype}, not real numbers. Convert it with astype(float).")
    inputs.check_features(model, row, reset=reset)
    return row


def as_array(X: Any) -> Any:
    """X as a Dask array whose blocks hold whole rows."""
    if _is_frame(X):
        return X.astype(np.float64).to_dask_array()
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def as_features(block: Any) -> Any:
    """One block of X as an array or a CSR matrix."""
    if hasattr(block, "iloc"):
        return block.to_numpy(dtype=np.float64, na_value=np.nan)
    return block.tocsr() if hasattr(block, "tocsr") else np.asarray(block)


class Aligned:
    """X and some companions by name, such as y, cut at the same rows.

    `lengths` are the rows in each block, if known without reading.
    """

    def __init__(self, X: Any, **companions: Any) -> None:
        given = {name: each for name, each in companions.items() if each is not None}
        self.X = X if _is_frame(X) else as_array(X)
        self.lengths = _known_lengths(self.X)
        self.companions = {name: self._cut_like_x(name, each) for name, each in given.items()}

    def blocks(self) -> list[Chain]:
        """For each block, a dict of X and the companions."""
        return _side_by_side({"X": self.X, **self.companions})

    def companion_blocks(self) -> list[Chain]:
        """The same without X, which a columnar file then need not read."""
        return _side_by_side(self.companions)

    def _cut_like_x(self, name: str, values: Any) -> Any:
        if is_lazy(values):
            values = values if _is_frame(values) else as_array(values)
            if self.lengths is None or _known_lengths(values) is None:
                if values.npartitions != self.X.npartitions:
                    raise ValueError(
                        f"X has {self.X.npartitions} blocks of rows, but {name} has "
                        f"{values.npartitions}. {_ALIGNMENT}"
                    )
                return values
        elif np.ndim(values) == 0:
            return values
        if self.lengths is None:
            self.lengths = np.array(each_block(_side_by_side({"X": self.X}), _length))
        inputs.require_length(name, values if is_lazy(values) else np.asarray(values), self.n_rows)
        chunks = (tuple(self.lengths.tolist()), *[-1] * (np.ndim(values) - 1))
        if is_lazy(values):
            return values.rechunk(chunks)
        # Sent to the workers once, rather than with every pass.
        return dask.array.from_array(np.asarray(values), chunks, name=False).persist()

    @property
    def n_rows(self) -> int:
        assert self.lengths is not None
        return int(self.lengths.sum())


def each_block(blocks: list[Chain], function: Callable[..., Any], *args: Any) -> list[Any]:
    """`function(block, index, *args)` of every block."""
    tasks = [block.then(function, index, *args).task() for index, block in enumerate(blocks)]
    return list(compute(tasks))


@contextlib.contextmanager
def naming_block(index: int) -> Iterator[None]:
    """Checks count rows from the start of the block that they see."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In block {index}: {error}") from None


def require_same_rows(block: dict[str, Any]) -> None:
    n_rows = block["X"].shape[0]
    for name, values in block.items():
        if np.ndim(values) and values.shape[0] != n_rows:
            raise ValueError(f"X has {n_rows} rows, but {name} has {len(values)}. {_ALIGNMENT}")


def _is_frame(data: Any) -> bool:
    return is_lazy(data) and not isinstance(data, dask.array.Array)


def _known_lengths(data: Any) -> Indices | None:
    return None if _is_frame(data) or np.isnan(data.shape[0]) else np.array(data.chunks[0])


def _length(block: dict[str, Any], index: int) -> int:
    return int(block["X"].shape[0])


def _side_by_side(parts: dict[str, Any]) -> list[Chain]:
    """Whatever the parts share is computed once. A shuffle done twice could order rows two ways."""
    lazy = {name: part for name, part in parts.items() if is_lazy(part)}
    scalars = {name: part for name, part in parts.items() if name not in lazy}
    by_name = functools.partial(_by_name, list(lazy), scalars)
    if all(map(_is_frame, lazy.values())):
        first, *others = lazy.values()
        # As one expression, they are optimised together: one read, of just their columns.
        joined = first.map_partitions(
            by_name,
            *others,
            meta=first._meta,
            enforce_metadata=False,
            transform_divisions=False,
            align_dataframes=False,
        )
        return [Chain([block]) for block in _blocks_of(joined)]
    columns = (_flat(part.to_delayed(optimize_graph=False)) for part in lazy.values())
    return [Chain(block).then(by_name) for block in zip(*columns, strict=True)]


def _by_name(names: list[str], scalars: dict[str, Any], *parts: Any) -> dict[str, Any]:
    return dict(zip(names, parts, strict=True)) | scalars


def _blocks_of(data: Any) -> list[Delayed]:
    # Tuning merges partitions when few columns are read, so blocks would no longer correspond.
    with dask.config.set({"optimization.tune.active": False}):
        return _flat(data.to_delayed())


def _flat(blocks: Any) -> list[Delayed]:
    return blocks if isinstance(blocks, list) else list(blocks.ravel())
