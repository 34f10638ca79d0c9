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
from robustsep.checker.joining import with_lower_bound, with_vectors
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, Matrix
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.operators.threads import using_threads
from robustsep.results.ensembles import Ensemble, KernelEnsemble
from robustsep.results.fitted import KernelModel
from robustsep.results.schemes import Part


def verdict_on(
    name: Any, model: Ensemble, output: int, part: Part, optimum: Solution, tol: float, exact: bool
) -> Certificate:
    known = optimum.certificate
    if isinstance(model, KernelEnsemble):
        column = model.coefficients[:, [output]].tocoo()
        rows = None if model.support is None else model.support[column.row]
        vectors = None if model.kernel.name == "precomputed" else model.vectors[column.row]
        verdict = _kernel_verdict(name, part, rows, vectors, column.data, model.b[output], optimum, tol, exact)
    elif "kernel" in optimum.params and isinstance(lookup(name).pose(part.data, optimum.params).structure, KernelRisk):
        vector = model.w[[output]]  # a plane is one vector
        verdict = _kernel_verdict(name, part, None, vector, np.ones(1), model.b[output], optimum, tol, exact)
    else:
        outputs = slice(None) if optimum.task is Task.MANY_CLASSES else output
        alpha = optimum.alpha if known.lower < math.inf else None
        given = {"w": model.w[outputs], "b": model.b[outputs], "alpha": alpha}
        verdict = certify(name, part.data, **given, tol=tol, exact=exact, **optimum.params)
    # The optimum's own bound may rest on more than its alpha in floats. In a hull problem the plane sets it.
    if optimum.points is None:
        verdict = with_lower_bound(verdict, known)
    if optimum.model is None and known.ok:  # the bounds may meet, but that is no credit to the model
        return replace(verdict, faults=(*verdict.faults, "this problem has no optimal model"))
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
    """Judge a kernel model. The checker takes one coefficient for each row of the data."""
    data, alpha = part.data, optimum.alpha
    places = _places(part, rows, vectors)
    if places is None:  # as after rounding in a file
        if vectors is None:
            raise InputError("The model's support vectors are not among these rows of positive weight.")
        places = data.n + np.arange(len(coefficients))
        data = with_vectors(data, vectors, coefficients)
        if optimum.task is Task.REGRESSION and isinstance(optimum.model, KernelModel):
            # A hard tube takes no notice of weights, so the added rows get targets that the model meets.
            own = replace(optimum.model, support_vectors=vectors, dual_coef=coefficients, b=b, plane=None)
            data = data.with_target(np.r_[part.data.y, own.scores(vectors)])
        alpha = None
    problem = lookup(name).pose(data, optimum.params)
    beta = problem.from_given_rows(np.bincount(places, coefficients, data.n).astype(float))
    alpha = None if alpha is None else problem.from_given_rows(alpha)
    with using_threads():
        return check(problem, Point(beta, float(b), alpha), tol, exact=exact)


def _places(part: Part, rows: Array | None, vectors: Matrix | None) -> Array | None:
    """Where the vectors are in the part's data, if they are the rows that the model says they are."""
    if rows is None or not np.isin(rows, part.rows[part.data.sample_weight > 0]).all():
        return None
    places = np.searchsorted(part.rows, rows)
    if vectors is not None and (sp.csr_array(part.data.X[places]) != sp.csr_array(vectors)).nnz:
        return None
    return places
