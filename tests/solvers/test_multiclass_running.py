"""Time limits and Ctrl-C on each native path for many classes."""

import _thread
import functools
import itertools
import signal

import pytest

import robustsep as rs
from robustsep.solvers.run import History, Run
from tests.support.multiclass_samples import blobs, documents, solve

DESCENT, PRIMAL_DUAL, NEWTON = "coordinate_descent", "pdhg", "newton"
PATHS = {
    "descent": (DESCENT, documents, {}),
    "smooth descent": (DESCENT, documents, {"loss": "multinomial"}),
    "splitting": (DESCENT, documents, {"loss": "multinomial", "penalty": "nuclear"}),
    "primal-dual": (PRIMAL_DUAL, documents, {"penalty": "l1"}),
    "newton from a sample": (NEWTON, lambda: blobs(n=5000), {"penalty": "nuclear"}),
    "column generation": (
        NEWTON,
        lambda: blobs(n=90, p=600),
        {"loss": "multinomial", "penalty": "elastic_net", "C": 3},
    ),
    "proximal newton": (NEWTON, documents, {"loss": "multinomial", "penalty": "elastic_net", "C": 300}),
    "row space": (NEWTON, lambda: blobs(n=30, p=200), {}),
}
every_path = pytest.mark.parametrize("path", PATHS)


def attempt(path, tol=1e-4, **options):
    method, make, params = PATHS[path]
    return rs.solve("multiclass", make(), method=method, tol=tol, **params, **options)


@functools.cache
def finished(path):
    method, make, params = PATHS[path]
    return solve(make(), tol=1e-4, method=method, **params)


def cut_short(path, looks, monkeypatch):
    """The clock runs out after it has been read so many times. Also returns the steps taken after that."""
    clock, late = itertools.count(), []
    with monkeypatch.context() as patch, pytest.warns(rs.AccuracyWarning, match="time limit"):
        patch.setattr(Run, "expired", property(lambda run: next(clock) >= looks and not late.append("look")))
        patch.setattr(History, "tick", lambda history: late and late.append("step"))
        return attempt(path, tol=1e-10), late.count("step")


@every_path
def test_a_limit_that_has_passed_returns_bounds_that_hold(path):
    with pytest.warns(rs.AccuracyWarning, match="time limit"):
        early = attempt(path, time_limit=1e-9)
    assert early.status == "inaccurate"
    assert early.certificate.lower <= finished(path).objective <= early.certificate.upper < float("inf")


@every_path
def test_a_solve_stops_as_soon_as_its_time_is_up(path, monkeypatch):
    cut, late_steps = cut_short(path, 3, monkeypatch)
    assert cut.certificate.lower <= finished(path).objective and finished(path).certificate.lower <= cut.objective
    assert late_steps <= 4


@pytest.mark.parametrize(
    ("path", "looks"),
    [("primal-dual", 9), ("column generation", 40), ("proximal newton", 8), ("newton from a sample", 20)],
)
def test_a_solve_that_is_cut_short_returns_the_best_plane_it_saw(path, looks, monkeypatch):
    for more in range(0, looks, looks // 4):
        cut = cut_short(path, 2 + more, monkeypatch)[0]
        assert cut.certificate.upper <= min(step.upper for step in cut.history) * (1 + 1e-9)


@every_path
def test_ctrl_c_stops_a_solve_and_leaves_the_next_one_sound(path, monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    before, ticks = finished(path), []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(History, "tick", lambda history: ticks.append(1) or _thread.interrupt_main())
        attempt(path)
    assert len(ticks) == 1 and (attempt(path).w == before.w).all()
