"""Have the checker evaluate one output of a model as it stands, beside the multipliers of the optimum."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.api.certifying import certify
from robustsep.api.solution import Solution
from robustsep.checker.certificate import Certificate
from robustsep.checker.check import check
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup
from robustsep.operators.threads import using_threads
from robustsep.results.ensembles import Ensemble, KernelEnsemble
from robustsep.results.schemes import Part

NEXT_TO_NOTHING = 1e-100


def verdict_on(
    name: Any, model: Ensemble, output: int, part: Part, optimum: Solution, tol: float, exact: bool
) -> Certificate:
    known = optimum.certificate
    if isinstance(model, KernelEnsemble):
        column = model.coefficients[:, [output]].tocoo()
        rows = None if model.support is None else model.support[column.row]
        vectors = None if model.kernel.name == "precomputed" else model.vectors[column.row]
        verdict = _kernel_verdict(name, part, rows, vectors, column.data, model.b[output], optimum, tol, exact)
    elif optimum.task is Task.UNLABELLED and "kernel" in optimum.params:  # a plane is one vector
        verdict = _kernel_verdict(name, part, None, model.w, np.ones(1), model.b[0], optimum, tol, exact)
    else:
        outputs = slice(None) if optimum.task is Task.MANY_CLASSES else output
        alpha = optimum.alpha if known.lower < math.inf else None
        given = {"w": model.w[outputs], "b": model.b[outputs], "alpha": alpha}
        verdict = certify(name, part.data, **given, tol=tol, exact=exact, **optimum.params)
    if optimum.model is None and known.ok:  # the bounds may meet, but that is no credit to the model
        return replace(verdict, faults=(*verdict.faults, "this problem has no optimal model"))
    # The optimum's own bound may rest on more than its alpha in floats. In a hull problem the plane sets it.
    if optimum.points is None and known.proved and verdict.lower < known.lower < math.inf:
        return replace(verdict, lower=known.lower, objective=max(verdict.objective, known.lower))
    return verdict


def _kernel_verdict(
    name: Any,
    part: Part,
    rows: Array | None,
    vectors: Matrix | None,
    coefficients: Array,
    b: float,
    optimum: Solution,
    tol: float,
    exact: bool,
) -> Certificate:
    """The checker takes one coefficient for each row of the data."""
    data, places = part.data, _places(part, rows, vectors)
    if places is None:
        if vectors is None:
            raise InputError("The model's support vectors are not among these rows of positive weight.")
        data, places = _with_vectors(data, vectors, coefficients), data.n + np.arange(len(coefficients))
    problem = lookup(name).pose(data, optimum.params)
    beta = problem.from_given_rows(np.bincount(places, coefficients, data.n).astype(float))
    alpha = optimum.alpha
    alpha = None if alpha is None else problem.from_given_rows(np.pad(alpha, (0, data.n - len(alpha))))
    with using_threads():
        verdict = check(problem, Point(beta, float(b), alpha), tol, exact=exact)
    known = optimum.certificate
    if data is part.data:
        return verdict
    return replace(verdict, lower=known.lower, proved=verdict.proved and known.proved, conditions=())


def _places(part: Part, rows: Array | None, vectors: Matrix | None) -> Array | None:
    """Where the vectors are in the part's data, if they are the rows that the model says they are."""
    if rows is None or not np.isin(rows, part.rows[part.data.sample_weight > 0]).all():
        return None
    places = np.searchsorted(part.rows, rows)
    if vectors is not None and (sp.csr_array(part.data.X[places]) != sp.csr_array(vectors)).nnz:
        return None
    return places


def _with_vectors(data: Dataset, vectors: Matrix, coefficients: Array) -> Dataset:
    """Vectors that are not rows, as after rounding in a file, join the data with next to no weight.

    That can only raise the model's objective, so the upper bound holds for the data without them.
    """
    X = sp.vstack([data.X, sp.csr_array(vectors)]) if data.is_sparse else np.vstack([data.X, dense(vectors)])
    y = None if data.y is None else np.r_[data.y, coefficients > 0]
    weights = np.full(len(coefficients), NEXT_TO_NOTHING * data.sample_weight.max())
    return Dataset(X, y, np.r_[data.sample_weight, weights])
