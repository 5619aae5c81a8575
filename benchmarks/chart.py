"""Turn the JSON of `run.py --json` into a chart, and print the same results as Markdown."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from races.standings import Standings
from units import duration, times

BLUE, ORANGE, INK, GREY = "#0072B2", "#D55E00", "#222222", "#777777"  # Okabe and Ito's hues


def draw(races):
    races = sorted((race for race in races if race.speedup), key=lambda race: race.speedup)
    figure = Figure(figsize=(8.5, 1 + 0.36 * len(races)), layout="constrained")
    axes = figure.subplots()
    speedups = [race.speedup for race in races]
    for row, race in enumerate(races):
        faster = race.speedup >= 1
        axes.barh(row, race.speedup - 1, left=1, height=0.6, color=BLUE if faster else ORANGE)
        beside = {"xy": (max(race.speedup, 1), row), "textcoords": "offset points", "va": "center"}
        axes.annotate(times(race.speedup), xytext=(5, 0), color=INK, weight="bold", **beside)
        axes.annotate(race.fastest_peer.name.split()[0], xytext=(46, 0), color=GREY, **beside)
    axes.set_xscale("log")
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.set_xlim(min(1, 0.9 * min(speedups)), 3 * max(1, *speedups))
    axes.set_yticks(range(len(races)), [race.title for race in races])
    axes.set_ylim(-0.6, len(races) - 0.4)
    axes.minorticks_off()
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, colors=INK)
    axes.set_xlabel("lineal's speed over the fastest peer, at the same accuracy", color=INK)
    return figure


def table(races):
    header = [
        "Workload",
        "Shape",
        "lineal",
        "Fastest peer",
        "Speed-up",
        "Target",
        "Excess",
        "Memory",
    ]
    rule = ["---", "---:", "---:", "---", *["---:"] * 4]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *map(_cells, races)])


def _cells(race):
    ours, peer = race.lineal, race.fastest_peer
    return [
        race.title,
        race.size,
        duration(ours.seconds) if ours.status == "accurate" else ours.status,
        f"{peer.name}, {duration(peer.seconds)}" if peer else "",
        times(race.speedup) if race.speedup else "",
        f"{race.target:g}×",
        "" if ours.excess is None else f"{ours.excess:.0e}",
        "" if ours.extra_bytes is None else f"{ours.extra_bytes / race.data_bytes:.0%} of X",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path, help="where to save the chart, as .svg or .png")
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text())
    races = [Standings.from_json(record) for record in results["races"]]
    if not any(race.speedup for race in races):
        parser.error("no race in that file has an accurate time for both lineal and a peer")
    draw(races).savefig(arguments.image, dpi=150)
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    machine = f"{results['cores']} cores of {results['processor']}"
    print(f"{table(races)}\n\n{machine}; Python {results['python']}; {versions}.")


if __name__ == "__main__":
    main()
