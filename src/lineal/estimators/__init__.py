"""scikit-learn faces over the engine."""

from lineal.progress import announce_compilation

announce_compilation()
