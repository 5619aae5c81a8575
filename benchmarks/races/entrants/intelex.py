"""scikit-learn-intelex, whose estimators stand in for scikit-learn's."""

import os
from functools import partial

from sklearnex import linear_model

from . import scikit_learn

# Without this, newton-cg silently falls back to scikit-learn's own code.
os.environ["SKLEARNEX_PREVIEW"] = "1"

solve = partial(scikit_learn.solve, models=linear_model)
