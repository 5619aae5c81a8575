"""The result of `fit_table` as data, apart from its estimator."""

from typing import Any

import msgspec

from lineal.study.model import TableModel
from lineal.study.records import Study
from lineal.tables.columns.schema import Schema
from lineal.tables.features.recipe import Recipe


class _SavedTable(msgspec.Struct, forbid_unknown_fields=True):
    study: Study
    schema: Schema
    recipe: Recipe
    constant: list[float]
    fingerprint: list[float]
    ids: list[str]


def describe_table(model: TableModel) -> Any:
    saved = _SavedTable(*(getattr(model, name) for name in _SavedTable.__struct_fields__))
    return msgspec.json.decode(msgspec.json.encode(saved))


def rebuild_table(content: Any, estimator: Any) -> TableModel:
    saved = msgspec.convert(content, _SavedTable)
    if len(saved.recipe.features()) != estimator.n_features_in_:
        raise ValueError("its columns do not match its coefficients")
    return TableModel(estimator=estimator, **msgspec.structs.asdict(saved))
