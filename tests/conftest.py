import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = os.environ.get("LINEAL_REFERENCE_DATA")
    if not folder:
        pytest.skip("LINEAL_REFERENCE_DATA is not set")
    return Path(folder)
