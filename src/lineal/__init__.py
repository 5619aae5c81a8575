"""Linear models that are right by default and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineal.estimators.linear import ElasticNet as ElasticNet
    from lineal.store.model_file import load as load
    from lineal.store.model_file import save as save
    from lineal.study.fit import fit_table as fit_table

# Names load on first use, so `lineal --help` and `import lineal` pay for nothing they don't need.
_HOMES = {
    "ElasticNet": "estimators.linear",
    "fit_table": "study.fit",
    "load": "store.model_file",
    "save": "store.model_file",
}

__all__ = sorted(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lineal' has no attribute {name!r}")
    module = import_module(f"lineal.{_HOMES[name]}")
    globals()[name] = value = module if name == _HOMES[name] else getattr(module, name)
    return value


def __dir__() -> list[str]:
    return __all__
