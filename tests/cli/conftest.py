import csv
import io
import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from lineal.cli import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def lineal(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), *arguments])
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def loans(tmp_path):
    """A table, also saved as loans.csv."""
    rng, n = np.random.default_rng(0), 200
    debt, job = rng.uniform(0, 5_000, n).round(2), rng.choice(["cook", "nurse", "pilot"], n)
    risk = debt / 500 - 6 + 2 * (job == "cook")
    table = pl.DataFrame(
        {
            "ref": [f"{i:05}" for i in range(n)],
            "debt": debt,
            "job": job,
            "rate": (5 + risk / 2 + rng.normal(size=n)).round(2),
            "late": np.where(rng.logistic(size=n) < risk, "Yes", "No"),
        }
    )
    table.write_csv(tmp_path / "loans.csv")
    return table
