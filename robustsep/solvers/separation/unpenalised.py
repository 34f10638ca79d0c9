"""The multinomial loss with no penalty, by continuation: solve with less and less of an L2 penalty."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import with_params
from robustsep.data.dataset import Dataset
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk
from robustsep.solvers.dispatch import best_answer
from robustsep.solvers.run import Run, Solver

FINAL_COSTS = (1e8, 1e10, 1e12, 1e14)  # C times the total weight, on standardised features


def best_unpenalised(problem: Problem, solver: str, run: Run, exact: bool) -> tuple[Certificate, Solver]:
    """Return the best answer to a problem with no penalty, as `best_answer` does."""
    if not isinstance(problem.structure, ClassRisk) or solver not in ("auto", "native"):
        return best_answer(problem, solver, run, exact)
    tried = []
    for point, method in penalised_points(problem, run, FINAL_COSTS):
        certificate = check(problem, point, run.tol, exact=exact)
        run.history.add(certificate.lower, certificate.upper, checked=True)
        tried.append((certificate, method))
        if certificate.ok:
            break
    return min(tried, key=lambda pair: (pair[0].gap, pair[0].upper))


def penalised_points(problem: Problem, run: Run, costs: tuple[float, ...]) -> Iterator[tuple[Point, Solver]]:
    """Yield the answer with an L2 penalty for each total cost, in the problem's own units, and the method used.

    Without a penalty the features' units are free, so they are chosen to make a small one harmless.
    """
    data, risk = problem.data, problem.structure
    weight = data.sample_weight.sum()
    is_centred = risk.intercept and not data.is_sparse
    centre = np.median(data.X, axis=0) if is_centred else np.zeros(data.p)
    X = data.X - centre if is_centred else data.X
    spreads = abs(X).T @ (data.sample_weight / weight)
    scale = 1 / np.where(spreads > 1e-150, spreads, 1)
    X = X @ sp.diags_array(scale) if data.is_sparse else X * scale
    standard = replace(problem, data=Dataset(X, None, data.sample_weight).with_target(data.y))

    point = run.start
    for cost in costs:
        growth = cost / weight / risk.C
        start = None
        if point is not None and point.w is not None and len(point.w) == risk.classes:
            alpha = None if point.alpha is None else point.alpha * growth
            start = Point(point.w / scale, point.b + point.w @ centre, alpha)
        penalised = with_params(standard, penalty="l2", C=cost / weight)
        found, method = best_answer(penalised, "native", replace(run.inner(min(run.tol, 1e-7)), start=start), False)
        w = np.zeros((risk.classes, data.p)) if found.point.w is None else found.point.w * scale
        b = found.point.b - w @ centre
        alpha = np.zeros((data.n, risk.classes)) if found.point.alpha is None else found.point.alpha / growth
        point = Point(w, b - b.mean(), alpha)
        yield point, method
        if run.expired:
            return
