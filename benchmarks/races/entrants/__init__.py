"""One module per package, each with `solve(problem, tol, clock, **options) -> Solution`."""
