"""The ways in which the peers can solve each kind of problem.

In each line-up the likely winner comes first, because its time caps the others.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    """One package with one choice of solver."""

    package: str
    options: dict = field(default_factory=dict)
    # Where calibration starts; None for a method without a tolerance. It errs on the loose side,
    # so that no peer is cut off for being more accurate than it had to be.
    tol: float | None = 1e-2

    @property
    def name(self):
        settings = (v if isinstance(v, str) else f"{k}={v}" for k, v in self.options.items())
        return " ".join([self.package, *settings])


def _solvers(package, *solvers, tol=1e-2):
    return [Entry(package, {"solver": solver}, tol) for solver in solvers]


def _pathwise(*leads):
    """glmnet and adelie, reaching the first alpha through so many warm starts."""
    options = [{"lead_in": steps} if steps else {} for steps in leads or [0]]
    return [
        *(Entry("glmnet", each, 1e-6) for each in options),
        *(Entry("adelie", each, 1e-6) for each in options),
        Entry("adelie", {**options[0], "threads": "threaded"}, 1e-6),
    ]


LINEAL = Entry("lineal", tol=None)
SKLEARN, GLUM, CELER, SKGLM = (Entry(name) for name in ("scikit-learn", "glum", "celer", "skglm"))
LIBLINEAR = Entry("liblinear")
EXACT_SKLEARN = Entry("scikit-learn", tol=None)
NEWTON_CHOLESKY, NEWTON_CG, LBFGS = _solvers(
    "scikit-learn", "newton-cholesky", "newton-cg", "lbfgs"
)
SAGA = Entry("scikit-learn", {"solver": "saga"}, 1e-1)
INTELEX = _solvers("intelex", "lbfgs", "newton-cg", tol=1e2)  # on the summed loss
GLMNET = Entry("glmnet", tol=1e-6)

LEAST_SQUARES = [Entry("intelex", tol=None), GLUM, EXACT_SKLEARN]
RIDGE_LEAVE_ONE_OUT = [EXACT_SKLEARN]
TALL_LASSO = [SKLEARN, *_pathwise(), CELER, SKGLM, GLUM]
WIDE_LASSO = [*_pathwise(), CELER, SKGLM, SKLEARN]
SPARSE_LASSO = [*_pathwise(0, 8), CELER, SKGLM, SKLEARN]
SPARSE_RIDGE = [*_solvers("scikit-learn", "sparse_cg", "lsqr"), LIBLINEAR, GLMNET]
LOGISTIC = [*INTELEX, NEWTON_CHOLESKY, LBFGS, NEWTON_CG, GLUM, LIBLINEAR, *_pathwise()]
SMALL_LOGISTIC = [NEWTON_CHOLESKY, *(entry for entry in LOGISTIC if entry != NEWTON_CHOLESKY)]
SOFTMAX = [*INTELEX, LBFGS, NEWTON_CG, NEWTON_CHOLESKY, GLMNET]
# intelex hands sparse input back to scikit-learn.
SPARSE_LOGISTIC = [NEWTON_CG, LIBLINEAR, LBFGS, SAGA, *_pathwise()]
NARROW_SPARSE_LOGISTIC = [NEWTON_CHOLESKY, GLUM, *SPARSE_LOGISTIC]
TALL_L1_LOGISTIC = [*_pathwise(), SKGLM, GLUM, LIBLINEAR, SAGA]
WIDE_L1_LOGISTIC = [*_pathwise(), SKGLM, LIBLINEAR]
SPARSE_L1_LOGISTIC = [*_pathwise(0, 8), LIBLINEAR, SKGLM, SAGA]
# adelie's multinomial penalty is a group lasso over the classes, which is another model.
L1_SOFTMAX = [GLMNET, Entry("glmnet", {"lead_in": 8}, 1e-6), SAGA]
