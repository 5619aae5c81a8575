import numpy as np
import polars as pl
import pytest
from cli.conftest import lineal as lineal


@pytest.fixture
def homes(tmp_path):
    """A table whose true effects are known, also saved as homes.csv."""
    rng, n = np.random.default_rng(0), 600
    area, rooms = rng.normal(100, 20, n).round(1), rng.choice([1, 2, 3], n, p=[0.2, 0.6, 0.2])
    town = rng.choice(["east", "north", "west"], n, p=[0.2, 0.5, 0.3])
    price = 3 * area + 40 * (town == "west") - 20 * (town == "east") + 10 * rooms**2
    table = pl.DataFrame(
        {
            "area": area,
            "town": town,
            "rooms": rooms,
            "noise": rng.normal(size=n),
            "price": price + rng.normal(size=n),
        }
    )
    table.write_csv(tmp_path / "homes.csv")
    return table
