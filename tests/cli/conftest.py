import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from robustsep.cli import main

# The classes' hulls are the segments at x = 0 and x = 4, so the widest band has w = (1/2, 0) and b = -1.
SQUARE = "# four corners\nx,z,kind\n0,0,left\n0,1,left\n4,0,right\n4,1,right\n"
CROSS = "x,z,kind\n0,0,a\n\n1,1,a\n0,1,b\n1,0,b\n"
BARS = "x,x_err,kind\n0,1,left\n-3,1,left\n4,0.5,right\n9,0.5,right\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in a folder that holds a few small files, and expect an exit status of it."""
    monkeypatch.chdir(tmp_path)
    for name, content in {"square.csv": SQUARE, "cross.csv": CROSS, "bars.csv": BARS}.items():
        Path(name).write_text(content)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 5)) * (rng.random((80, 5)) < 0.7)
    dump_svmlight_file(X, np.where(X[:, 0] + rng.normal(size=80) > 0, 1, -1), "train.svm", zero_based=False)

    def run(line, *more, status=0):
        outcome = Outcome(main([*line.split(), *more]), *capsys.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    return run
