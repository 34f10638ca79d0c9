"""Time limits, Ctrl-C, threads, memory, start-up and the compiled cache."""

import _thread
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cvxpy
import joblib
import numpy as np
import pytest
import scipy.sparse as sp
import threadpoolctl
from cvxpy.reductions.solvers.solving_chain import SolvingChain

import robustsep as rs
from robustsep.operators.threads import using_threads
from robustsep.solvers import run
from tests.support.problems import overlapping, separable

ROOT = Path(rs.__file__).parent.parent


def text(n=4000, p=3000):
    X = sp.random_array((n, p), density=60 / p, rng=0, format="csr")
    return rs.Dataset(X, X @ np.cos(np.arange(p)) > 0)


PATHS = {
    "interior point": ("slack_lp", lambda: rs.Dataset(*overlapping()), {}),
    "row generation": ("box", lambda: rs.Dataset(*separable(n=9000, p=8)), {}),
    "column generation": ("box", lambda: rs.Dataset(*separable(n=30, p=900)), {}),
    "newton": ("soft_margin", lambda: rs.Dataset(*overlapping(n=90_000, p=8)), {}),
    "dual descent": ("soft_margin", text, {}),
    "primal descent": ("erm", text, {"loss": "logistic", "penalty": "l1"}),
    "general solver": (
        "robust_soft_margin",
        lambda: rs.Dataset(*overlapping(n=300)),
        {"uncertainty": "ellipsoid", "rho": np.full((300, 3), 0.1)},
    ),
}


@pytest.fixture(params=PATHS)
def solve(request):
    name, make, params = PATHS[request.param]
    data = make()
    return lambda **options: rs.solve(name, data, **params, **options)


def python(code, folder=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_time_limit_returns_bounds_that_hold(solve):
    with pytest.warns(rs.AccuracyWarning, match="time limit"):
        early = solve(time_limit=1e-9)
    assert early.status == "inaccurate"
    assert early.certificate.lower <= solve().objective <= early.certificate.upper


def test_a_solver_without_a_clock_says_so():
    with pytest.raises(rs.InputError, match="ecos has no clock"):
        rs.solve("soft_margin", rs.Dataset(*overlapping()), solver="ecos", time_limit=10)


def test_ctrl_c_stops_a_solve_and_leaves_the_next_one_sound(solve, monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run.History, "tick", lambda history: _thread.interrupt_main())
        solve()
    assert solve().status == "optimal"


def test_the_answer_does_not_depend_on_threads(solve):
    alone = solve(threads=1)
    with ThreadPoolExecutor(3) as pool:
        for answer in pool.map(lambda count: solve(threads=count), [1, 2, 3]):
            assert (answer.w == alone.w).all() and answer.objective == alone.objective


def test_the_history_ends_with_the_checked_bounds(solve):
    answer = solve()
    assert answer.history[-1][1:] == (answer.certificate.lower, answer.certificate.upper, True)
    assert [step.seconds for step in answer.history] == sorted(step.seconds for step in answer.history)


def test_solves_work_in_joblib_processes():
    data = text()
    answers = joblib.Parallel(2)(joblib.delayed(rs.solve)("soft_margin", data, C=C) for C in (1, 0.001))
    assert answers[0].objective == rs.solve("soft_margin", data).objective > 2 * answers[1].objective


def test_blas_is_held_from_any_thread_and_given_back():
    def counts():
        return [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]

    def held():
        with using_threads():
            return set(counts())

    held()
    before = counts()
    with ThreadPoolExecutor(1) as pool:
        assert held() == pool.submit(held).result() == {1}
    assert counts() == before


def test_long_work_shows_its_gap(monkeypatch, capsys):
    monkeypatch.setattr(run, "PROGRESS_AFTER", 0)
    data = rs.Dataset(*overlapping())
    rs.solve("soft_margin", data)
    assert capsys.readouterr().err == ""
    rs.solve("soft_margin", data, progress=True)
    assert "gap" in capsys.readouterr().err


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_sparse_solve_needs_less_than_half_of_x_again(loss):
    data = text(n=30_000)
    rs.solve("erm", text(), loss=loss)
    tracemalloc.start()
    rs.solve("erm", data, loss=loss, tol=1e-4, C=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (data.X.data.nbytes + data.X.indices.nbytes) / 2


def test_a_build_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("robustsep.solvers.conic.BYTES_PER_ENTRY", 10**12)
    with pytest.raises(rs.InputError, match="in CVXPY needs about"):
        rs.build("soft_margin", rs.Dataset(*overlapping()))


def test_a_dense_matrix_that_cannot_fit_is_refused():
    with pytest.raises(rs.InputError, match="dense float64 matrix needs about"):
        rs.Dataset(np.broadcast_to(np.float32(1), (10**7, 10**6)))


def test_a_teaching_problem_loads_nothing_heavy():
    python(
        "import sys, robustsep as rs; assert 'numpy' not in sys.modules\n"
        "rs.solve('soft_margin', rs.Dataset([[0], [1], [3], [2]], [0, 0, 1, 0]))\n"
        "import scipy.sparse as sp; X = sp.random_array((40, 1200), density=0.05, rng=0)\n"
        "for X in X, X.toarray(): rs.solve('erm', rs.Dataset(X, [0, 1] * 20), loss='logistic', penalty='l1', C=9)\n"
        "assert not {'numba', 'cvxpy', 'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)"
    )


SPARSE_SOLVE = """
import sys, numpy as np, scipy.sparse as sp, robustsep as rs
X = sp.random_array((3000, 30), density=0.7, rng=0, format="csr")
assert rs.solve("erm", rs.Dataset(X, np.arange(3000) % 2), loss="logistic").status == "optimal"
assert "numba" in sys.modules and "cvxpy" not in sys.modules
"""


def test_compiling_is_announced_and_a_second_process_hits_the_cache(tmp_path):
    assert "compiling" in python(SPARSE_SOLVE, NUMBA_CACHE_DIR=str(tmp_path)).stderr
    assert python(SPARSE_SOLVE, NUMBA_CACHE_DIR=str(tmp_path)).stderr == ""


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    for package in ("robustsep", "formulations"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in tmp_path.rglob("*.py")}:
        (folder / "__pycache__").touch()  # a file in the folder's place stops even root
    nowhere = str(tmp_path / "robustsep" / "__pycache__" / "home")
    check = f"{SPARSE_SOLVE}\nassert rs.__file__.startswith({str(tmp_path)!r})"
    python(check, tmp_path, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="")


def test_other_libraries_can_still_compile():
    import numba

    import robustsep.operators.jit  # noqa: F401

    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # it has no module
    assert numba.njit(namespace["double"])(2) == 4


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_reaches_the_caller_although_scs_catches_it():
    python(
        "import os, signal, threading, numpy as np, robustsep as rs, scs\n"
        "from tests.support.problems import breast_cancer\n"
        "solve = scs.SCS.solve\n"
        "def interrupted(*arguments, **options):\n"
        "    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "    return solve(*arguments, **options)\n"
        "scs.SCS.solve = interrupted\n"
        "try: rs.solve('hard_margin', breast_cancer(), solver='scs', solver_options={'eps_infeas': 1e-30})\n"
        "except KeyboardInterrupt: pass\n"
        "else: raise SystemExit('not interrupted')"
    )


def test_a_solver_that_overruns_the_time_limit_is_left_behind(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(SolvingChain, "solve_via_data", lambda *args: released.wait(60))
    try:
        with pytest.warns(rs.AccuracyWarning, match="time limit"):
            late = rs.solve("soft_margin", rs.Dataset(*overlapping()), solver="clarabel", time_limit=0.05)
    finally:
        released.set()
    assert late.status == "inaccurate" and late.certificate.upper == np.inf


def test_no_problem_is_compiled_that_could_not_be_solved_within_the_time_limit(monkeypatch):
    monkeypatch.setattr(cvxpy.Problem, "get_problem_data", lambda *args, **options: pytest.fail("it was compiled"))
    data = rs.Dataset(np.random.default_rng(0).normal(size=(20_000, 400)), np.arange(20_000) % 2)
    with pytest.warns(rs.AccuracyWarning, match="time limit"):
        assert rs.solve("soft_margin", data, solver="clarabel", time_limit=0.5).status == "inaccurate"
