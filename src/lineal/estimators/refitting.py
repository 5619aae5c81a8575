"""A new fit starts from a clean estimator, and one that fails leaves the old model in place."""

from collections.abc import Container
from typing import Any


class Refitting:
    """A context that removes the fitted attributes, all but those `kept`, until an error."""

    def __init__(self, model: Any, kept: Container[str]) -> None:
        self.attributes, self.kept = vars(model), kept

    def __enter__(self) -> None:
        self.before = self.attributes.copy()
        for name in [name for name in self.before if name[-1] == "_" and name[0] != "_"]:
            if name not in self.kept:
                del self.attributes[name]

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            self.attributes.clear()
            self.attributes.update(self.before)
