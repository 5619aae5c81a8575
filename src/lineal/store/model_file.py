"""`save` and `load`."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import msgspec
from sklearn.base import BaseEstimator

import lineal
from lineal.store.atomic import write_atomically
from lineal.store.estimators import SavedEstimator, describe, rebuild

FORMAT = "lineal-model"
VERSION = 1


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or the result of `fit_table`, as JSON. The write is atomic."""
    content = _content_of(model)
    document = {"format": FORMAT, "version": VERSION, "written_by": f"lineal {lineal.__version__}"}
    with write_atomically(Path(path)) as file:
        file.write(msgspec.json.encode(document | {"sha256": _checksum(content), **content}))
        file.write(b"\n")


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or `lineal fit` wrote. No code in the file is ever run."""
    document = _read_document(Path(path))
    try:
        content = {key: part for key, part in document.items() if key in ("estimator", "table")}
        if document.get("sha256") != _checksum(content):
            raise ValueError("its content does not match its checksum")
        estimator = rebuild(msgspec.convert(content["estimator"], SavedEstimator))
        if "table" not in content:
            return estimator
        from lineal.store.tables import rebuild_table  # a bare estimator needs no polars

        return rebuild_table(content["table"], estimator)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from None


def _content_of(model: Any) -> dict[str, Any]:
    if isinstance(model, BaseEstimator) or not hasattr(model, "recipe"):
        return {"estimator": msgspec.structs.asdict(describe(model))}
    from lineal.store.tables import describe_table

    return {"table": describe_table(model), **_content_of(model.estimator)}


def _read_document(path: Path) -> dict[str, Any]:
    data = path.read_bytes()
    try:
        document = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        if FORMAT.encode() in data[:100]:
            raise ValueError(f"{path} is damaged: it is cut short or is not valid JSON.") from None
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a lineal model file.")
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise ValueError(f"{path} is damaged: it has no format version.")
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this lineal reads "
            f"({VERSION}). Upgrade lineal."
        )
    return document


def _checksum(content: dict[str, Any]) -> str:
    """Of the values, so that indenting the file or changing its line ends does no harm."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
