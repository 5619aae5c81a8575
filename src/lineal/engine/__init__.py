"""Numbers only: losses, the penalty, matrices and the solvers over them."""
