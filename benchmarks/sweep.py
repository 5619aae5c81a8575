"""Time every estimator against scikit-learn or statsmodels at equal accuracy, and cold starts.

A cell is named ESTIMATOR/VARIANT, summarize/LOSS/VARIANT or cold/... The first run also calibrates
scikit-learn's solvers and tolerances, and keeps what it finds in benchmarks/.cache/sweep.
"""

import argparse
import re
import sys
import warnings
from functools import partial
from math import nan
from statistics import geometric_mean

from breadth import cold, summaries
from breadth.cells import MODELS
from breadth.estimators import compare_estimator
from breadth.timing import Comparison
from rich.console import Console
from rich.progress import track
from units import duration, times

METHODS = ["fit", "predict", "predict_proba", "one row", "summarize", "new process"]


def all_cells():
    """Each cell's name, with the function that yields its comparisons given that name."""
    for model in MODELS:
        for variant in model.variants:
            yield (
                f"{model.label}/{variant}",
                partial(compare_estimator, model=model, variant=variant),
            )
    for loss, variants in summaries.VARIANTS.items():
        for variant in variants:
            run = partial(summaries.compare_summary, loss=loss, variant=variant)
            yield f"summarize/{loss}/{variant}", run
    for name in ("LinearRegression", "Lasso", "LogisticRegression"):
        yield f"cold/import/{name}", partial(cold.new_process, estimator=name)
    yield "cold/help", cold.show_help
    for name in dict.fromkeys(model.estimator for model in MODELS):
        yield f"cold/compile/{name}", partial(cold.first_fit, estimator=name)
    yield "cold/demo", cold.first_demo


def run_cell(name, run):
    try:
        yield from run(name)
    except Exception as error:  # one broken cell should not cost the rest of the sweep
        yield Comparison(name, "failed", nan, None, f"{error!r:.200}", wrong=True)


def worst_first(row):
    return not row.wrong, row.speedup is None, row.speedup or -row.ours


def report(rows, most):
    rows = sorted(rows, key=worst_first)
    paired = [row for row in rows if row.speedup]
    print(f"{'':52}{'lineal':>10}{'theirs':>10}{'speed-up':>10}")
    for row in (row for row in rows if not row.speedup or row in paired[:most]):
        figures = [duration(x) if x and x > 0 else "" for x in (row.ours, row.theirs)]
        figures.append("WRONG" if row.wrong else times(row.speedup) if row.speedup else "")
        print(f"{row.cell:38}{row.method:14}{''.join(f'{x:>10}' for x in figures)}  {row.note}")
    print()
    for method in METHODS:
        if ratios := [row.speedup for row in paired if row.method == method]:
            slower = sum(ratio < 1 for ratio in ratios)
            mean = times(geometric_mean(ratios))
            print(f"{method:14}geometric mean {mean:>6}, slower in {slower} of {len(ratios)} cells")
    if wrong := sum(row.wrong for row in rows):
        print(f"{wrong} wrong or failed, and left out of the means")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for cell names")
    parser.add_argument("--skip", metavar="FILTER", help="cells to leave out, such as 'cold'")
    parser.add_argument("--worst", type=int, metavar="N", help="list only the N lowest speed-ups")
    arguments = parser.parse_args()
    cells = [
        (name, run)
        for name, run in all_cells()
        if re.search(arguments.filter, name)
        and not (arguments.skip and re.search(arguments.skip, name))
    ]
    if not cells:
        parser.error("no cell matches")
    warnings.simplefilter("ignore")  # accuracy is measured, so convergence warnings add nothing
    console = Console(stderr=True)
    # Redrawing between cells only keeps the bar's own thread out of the timings.
    cells = track(cells, console=console, auto_refresh=False, disable=not console.is_terminal)
    rows = [row for name, run in cells for row in run_cell(name, run)]
    report(rows, arguments.worst)
    return any(row.wrong for row in rows)


if __name__ == "__main__":
    sys.exit(main())
