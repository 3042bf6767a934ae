import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def sample():
    """The rows that expected.R made: 600 to fit on, and 1,000 new ones."""
    X = pd.read_csv(HERE / "data.csv.gz").astype(np.float32)
    y = X.pop("y").to_numpy(np.int8)
    return SimpleNamespace(X=X[:600], y=y[:600], new=X[600:], new_y=y[600:])


@pytest.fixture(scope="session")
def from_r():
    expected = json.loads((HERE / "expected.json").read_text())
    return {name: np.array(values) for name, values in expected.items()}
