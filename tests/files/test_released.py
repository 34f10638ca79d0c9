"""Files that released versions wrote open whole, predict the same and pass `check`."""

import json
from pathlib import Path

import numpy as np
import pytest

import robustsep as rs

RELEASED = Path(__file__).with_name("released")
FILES = {
    f"{folder.name}/{name}": (folder / name, expected)
    for folder in sorted(RELEASED.iterdir())
    for name, expected in json.loads((folder / "expected.json").read_text()).items()
}


@pytest.mark.parametrize(("path", "expected"), FILES.values(), ids=FILES)
def test_a_released_file_loads_predicts_and_checks(path, expected):
    solution = rs.load_solution(path)
    data = rs.load(path.with_name(expected["data"]), schema=solution.schema, warn=False)
    assert solution.status == expected["status"]
    assert solution.objective == float(expected["objective"])
    if expected.get("scores") is None:
        assert solution.model is None
    else:
        np.testing.assert_allclose(solution.decision_function(data), expected["scores"], rtol=1e-12, atol=1e-12)
    assert rs.check(path, data).ok
