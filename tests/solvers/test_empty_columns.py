"""A very wide sparse matrix costs what its non-zeros cost, and refusals follow the memory that the process may use."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.data import memory
from robustsep.data.errors import require_memory

WIDTH = 5000
COLUMNS = np.array([3, 70, 1234, 4999])
PROBLEMS = [
    ("soft_margin", {}),
    ("slack_lp", {}),
    ("reduced_hull", {"mu": 0.1}),
    ("robust_soft_margin", {"rho": 0.1}),
    ("robust_soft_margin", {"uncertainty": "budget", "rho": 0.1, "budget": 2}),
    ("erm", {"loss": "logistic", "penalty": "l1"}),
    ("erm", {"loss": "logistic", "penalty": "none"}),
    ("erm", {"penalty": "group_lasso"}),
    ("multiclass", {"penalty": "nuclear"}),
    ("soft_margin", {"solver": "clarabel"}),
    ("soft_margin", {"exact": True}),
]


def narrow_and_wide(shift=1.0):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 4)) + shift * y[:, None]
    wide = sp.csr_array((X.ravel(), np.tile(COLUMNS, 40), np.arange(0, 161, 4)), (40, WIDTH))
    return rs.Dataset(X, y), rs.Dataset(wide, y)


@pytest.mark.parametrize(("name", "params"), PROBLEMS)
def test_empty_columns_change_nothing_and_get_no_weight(name, params):
    narrow, wide = narrow_and_wide()
    expected, found = rs.solve(name, narrow, **params), rs.solve(name, wide, **params)
    assert found.status == "optimal" and found.objective == pytest.approx(expected.objective, rel=2e-6)
    assert found.w.shape[-1] == WIDTH and not np.delete(found.w, COLUMNS, axis=-1).any()
    assert found.decision_function(wide.X) == pytest.approx(expected.decision_function(narrow.X), abs=0.02)
    assert rs.check(found, wide).ok


def test_a_weight_on_an_empty_column_is_charged_for():
    wide = narrow_and_wide()[1]
    solution = rs.solve("soft_margin", wide)
    w = solution.w.copy()
    w[10] = 2.0
    certificate = rs.certify("soft_margin", wide, w=w, b=solution.b, alpha=solution.alpha)
    assert not certificate.ok and certificate.upper == pytest.approx(solution.objective + 2)
    assert [c.index for c in certificate.conditions if c.name == "stationarity"] == [10]


def test_bounds_that_exclude_zero_hold_on_empty_columns():
    assert rs.solve("soft_margin", narrow_and_wide()[1], bounds=(0.01, None)).w.min() >= 0.01


def test_a_separating_direction_names_the_callers_columns():
    solution = rs.solve("erm", narrow_and_wide(shift=20)[1], loss="logistic", penalty="none")
    assert solution.status == "no_minimizer"
    assert set(solution.witness.features) <= {f"x{j}" for j in COLUMNS}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_the_widest_matrix_is_solved_or_refused_under_a_limit_on_memory():
    script = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2)
import psutil, scipy.sparse as sp, robustsep as rs
X = sp.csr_array(([1.0, 2, 1, 3], [5, 7, 10**8 - 1, 12345], range(5)), (4, 10**8))
solution = rs.solve("soft_margin", rs.Dataset(X, [1, 1, -1, -1]))
print(solution.status, psutil.Process().memory_info().rss < 500e6)
del solution
for name, params in [("multiclass", {}), ("erm", {"penalty": "group_lasso"}), ("erm", {"bounds": (0, 1)})]:
    try:
        rs.solve(name, rs.Dataset(X, [0, 1, 2, 3] if name == "multiclass" else [0, 1, 0, 1]), **params)
    except rs.InputError as error:
        print("this process's limit" in str(error))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["optimal", "True", "True", "True", "True"], done.stderr


@pytest.mark.parametrize(
    ("line", "file"), [("0::/pod/job", "pod/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")]
)
def test_a_containers_limit_is_respected(line, file, tmp_path, monkeypatch):
    (tmp_path / "pod/job").mkdir(parents=True)
    (tmp_path / "memory").mkdir()
    (tmp_path / "pod/job/memory.max").write_text("max\n")
    (tmp_path / file).write_text(f"{2**29}\n")
    (tmp_path / "cgroup").write_text(f"3:cpuset:/\n{line}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    require_memory(2**28, "This")
    with pytest.raises(rs.InputError, match="this container has 0.5 GiB"):
        require_memory(2**29, "This")
