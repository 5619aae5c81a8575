"""Where each package runs. Peers are installed on first use, into environments of their own."""

import shutil
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Entrant -> its distribution on PyPI. adelie pins NumPy below 2, and PyTorch is large.
ENVIRONMENTS = {
    ".venv-peers": {
        "intelex": "scikit-learn-intelex",
        "glum": "glum",
        "celer": "celer",
        "skglm": "skglm",
        "liblinear": "liblinear-official",
    },
    ".venv-adelie": {"adelie": "adelie"},
    ".venv-dask-ml": {"dask-ml": "dask-ml"},
    ".venv-torch": {"torch": "torch"},
}
VERSIONS = {}  # of the packages that have run


class Unavailable(Exception):
    """A package cannot run on this machine."""


def python_for(package):
    """The interpreter that runs `package`, once it is installed."""
    if not (version := _look_up_or_install(package)):
        raise Unavailable(f"{package} is missing" + " (it needs R)" * (package == "glmnet"))
    VERSIONS[package] = version
    return _python(_home(package)) if _home(package) else sys.executable


@cache
def _look_up_or_install(package):
    if package == "glmnet":
        script = 'cat(format(packageVersion("glmnet")))'
        return shutil.which("Rscript") and _output("Rscript", "-e", script)
    if not (home := _home(package)):
        return _installed_version(sys.executable, package)
    python, distribution = _python(home), ENVIRONMENTS[home][package]
    if not python.exists():
        venv.create(ROOT / home, with_pip=True)
    if found := _installed_version(python, distribution):
        return found
    print(f"Installing {distribution} into {home}", file=sys.stderr)
    subprocess.run([python, "-m", "pip", "install", "--quiet", distribution], check=False)
    return _installed_version(python, distribution)


def _home(package):
    return next((home for home, peers in ENVIRONMENTS.items() if package in peers), None)


def _python(home):
    return ROOT / home / "bin" / "python"


def _installed_version(python, distribution):
    script = f"from importlib.metadata import version; print(version({distribution!r}))"
    return _output(python, "-c", script)


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
