"""Race lineal against its peers: time to within 1e-6 of the optimum, at every point of a path.

Each peer gets its best solver, its favourite layout and the loosest tolerance that is accurate
enough; lineal gets its defaults. Times are the best of several warm runs. The first run installs
and calibrates the peers and keeps what it finds in benchmarks/.cache; delete that folder after
changing a race or upgrading a peer.
"""

import argparse
import os
import platform
import re
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from races import packages
from races.catalogue import RACES
from races.data import MissingData
from races.heat import Heat
from races.standings import Standings
from races.store import write_json


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", metavar="RACE", help=f"any of {', '.join(RACES)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies rows and columns")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument(
        "--peers",
        choices=["contenders", "all", "none"],
        default="contenders",
        help="contenders, the default, are within 1.5× of the fastest peer",
    )
    parser.add_argument("--all-peers", dest="peers", action="store_const", const="all")
    arguments = parser.parse_args()
    if unknown := set(arguments.races) - set(RACES):
        parser.error(f"no race named {', '.join(unknown)}; choose from {', '.join(RACES)}")
    return arguments


def run(race, arguments):
    heat = Heat(race, arguments.seed, arguments.scale)
    peers = [] if arguments.peers == "none" else heat.time_peers(arguments.peers == "all")
    problem = heat.problem()
    size = problem.X.shape, problem.nbytes
    return Standings(race.name, race.title, *size, race.target, heat.time_lineal(), peers)


def describe_setup(arguments):
    processor = platform.processor()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return {
        "processor": processor,
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "versions": packages.VERSIONS,
        "seed": arguments.seed,
        "scale": arguments.scale,
    }


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, which ends the workers
    finished = []
    for name in arguments.races or RACES:
        try:
            finished.append(run(RACES[name], arguments))
        except (MissingData, packages.Unavailable) as reason:
            print(f"{name} skipped: {reason}\n", flush=True)
            continue
        print(finished[-1].details(), end="\n\n", flush=True)
        if arguments.json:
            results = [asdict(standings) for standings in finished]
            write_json(arguments.json, describe_setup(arguments) | {"races": results})
    print(f"{'':22}{'lineal':>9}  {'fastest accurate peer':>22}")
    print(*(standings.summary() for standings in finished), sep="\n")
    return any(standings.lineal.status != "accurate" for standings in finished)


if __name__ == "__main__":
    sys.exit(main())
