"""Decide whether two classes can be separated, with proof."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.checker.processor import require_readable
from robustsep.checker.separation.witnesses import Verdict, margins
from robustsep.data.arrays import as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Problem
from robustsep.operators.threads import using_threads
from robustsep.results.separability import Separability, common_point_of, witness_from
from robustsep.solvers.run import History, Run
from robustsep.solvers.separation.search import decide, fewest_rows


def separability(
    data: Dataset,
    *,
    intercept: bool = True,
    uncertainty: str | None = None,
    rho: Any = None,
    rho_below: Any = None,
    rho_above: Any = None,
    budget: float | None = None,
    covariance: Any = None,
    time_limit: float | None = None,
) -> Separability:
    """Whether a plane separates two classes: strict, weak or none, with a witness that is checked exactly.

    With error bars the question is asked of the set around each row (by default a box), and
    the answer also bounds the largest multiple of them that can be separated.
    After `time_limit` seconds the verdict is undecided. Sets with a `budget` or a `covariance` are refused.
    """
    if uncertainty == "budget" or budget is not None or covariance is not None:
        raise InputError(
            "separability takes boxes, spheres and ellipsoids along the axes, but not budgeted or correlated sets. "
            "For those, solve robust_soft_margin with penalty=None: its optimum is 0 if a plane separates them."
        )
    seconds = math.inf if time_limit is None else number("time_limit", time_limit, above=0, finite=False)
    run = Run(1e-9, History("separability"), time.perf_counter() + seconds, units=None)
    radii = {"rho": rho, "rho_below": rho_below, "rho_above": rho_above}
    has_intervals = isinstance(data, Dataset) and data.has_intervals
    if uncertainty is None and all(value is None for value in radii.values()) and not has_intervals:
        problem = lookup("feasibility").pose(data, {"intercept": intercept})
    else:
        params = {"intercept": intercept, "uncertainty": "box" if uncertainty is None else uncertainty}
        problem = lookup("robust_soft_margin").pose(data, params | radii)
    try:
        with using_threads():
            return answer_for(problem, run)
    finally:
        run.history.close()


def answer_for(problem: Problem, run: Run) -> Separability:
    """Decide a problem of two classes. The sets are those of its structure, if it has any."""
    data, intercept, bounds = problem.data, problem.params["intercept"], None
    require_readable(data.X)
    require_readable(problem.given_data.sample_weight[:, None], "sample_weight")
    for name in ("rho", "rho_below", "rho_above"):
        if problem.params.get(name) is not None:
            require_readable(np.atleast_2d(as_numbers(problem.params[name], name)), name)
    with np.errstate(all="ignore"):  # a proposal that overflows simply fails the check
        if (shape := getattr(problem.structure, "uncertainty", None)) is None:
            found = decide(data, intercept, run)
        else:
            from robustsep.solvers.separation.error_bars import decide_sets

            found, bounds = decide_sets(data, shape, intercept, run)
        few, moves, witness = found.weights, None, None
        if few is not None and bounds is not None and bounds.met is not None:
            moves = bounds.met.moves
        elif few is not None and found.verdict is Verdict.WEAK:
            few = fewest_rows(found.Z, few, intercept, replace(run, deadline=math.inf))
    if (plane := found.plane) is not None or few is not None:
        is_off = None if plane is None else margins(found.Z, plane) > 0
        witness = witness_from(
            problem, plane, is_off, found.weights, common_point_of(problem, few, moves) if few else None
        )
        witness = replace(witness, moves=moves)
    assert problem.classes is not None
    answer = Separability(found.verdict, witness, problem.classes, notes=(found.note,) * bool(found.note))
    if "uncertainty" not in problem.params:
        return answer
    lower = math.inf if found.verdict is Verdict.STRICT else 0.0
    upper = math.inf if found.weights is None else 0.0
    answer = replace(answer, uncertainty=problem.params["uncertainty"], lower=lower, upper=upper)
    if bounds is None:
        return answer
    best = witness_from(problem, bounds.plane, np.ones(data.n, bool))
    return replace(answer, lower=bounds.lower, upper=bounds.upper, best_plane=best)
