"""Multinomial logistic regression without a penalty, which `multiclass` does not offer.

Any probabilities p with Σ cᵢ(e_yᵢ − pᵢ)(xᵢ, 1)ᵀ = 0 give the lower bound Σ cᵢ entropy(pᵢ). A solve with next
to no penalty proposes them, and the checker's `restore` encloses a point nearby that meets the equalities.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import entr, softmax, xlog1py

from robustsep.api.selection.paths import follow
from robustsep.api.solution import Solution
from robustsep.checker.certificate import Certificate, Status
from robustsep.checker.check import check
from robustsep.checker.equalities import MAX_ENCLOSED, restore
from robustsep.checker.point import Point, floats
from robustsep.checker.rounding import DRIFT, UNIT, Floats, down, total
from robustsep.data.arrays import Array, Matrix
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, require_memory
from robustsep.files.data.scaling import column_spreads
from robustsep.formulations.catalogue import lookup
from robustsep.operators.rows import Rows, with_columns
from robustsep.results.fitted import LinearModel

PATH = (1e4, 1e6, 1e8, 1e10, 1e12)  # C × the total weight, on standardised features
NO_PENALTY = 2.0**200  # a C at which the penalty is lost in rounding
NEGLIGIBLE = (0, 1e-12, 1e-8, 1e-5)  # a class that a plane sets apart must get probabilities of exactly 0
APART = "Planes separate the classes, so the loss tends to 0 as the weights grow."
MAYBE_APART = "A plane may set some class apart, and then no weights attain the least loss."


def judge_unpenalised(
    data: Dataset, model: Any, intercept: bool, tol: float, reference: dict[str, Any]
) -> tuple[Certificate, Solution]:
    """The verdict on the model, and the best model found."""
    data, params = (
        data.take(np.flatnonzero(data.sample_weight)),
        {"loss": "multinomial", "intercept": intercept},
    )
    if (unknowns := (len(model.b) - 1) * (data.p + intercept)) > MAX_ENCLOSED:
        raise InputError(f"Without a penalty, audit takes up to {MAX_ENCLOSED:,} weights, not {unknowns:,}.")
    problem, lower = lookup("multiclass").pose(data, params | {"C": NO_PENALTY}), 0.0

    def valued(plane: Any) -> Certificate:
        found = check(problem, Point(plane.w, plane.b), tol)
        upper, objective = found.upper / NO_PENALTY, found.objective / NO_PENALTY
        return replace(found, lower=lower, upper=upper, objective=objective)

    for best in _less_and_less_penalised(data, params | reference):
        scores = best.required_model().scores(data.X)
        if (scores.argmax(axis=1) == data.y).all():  # larger weights take the loss towards 0
            known = replace(valued(best), objective=0.0)
            return valued(model), replace(best, certificate=known, status=Status.NO_MINIMIZER, notes=(APART,))
        probabilities = softmax(scores, axis=1)
        for negligible in NEGLIGIBLE:
            lower = max(lower, _lower_bound(data, probabilities * (probabilities > negligible), intercept))
            if (known := valued(best)).gap <= reference["tol"] and not negligible:
                return valued(model), replace(best, certificate=known, status=Status.OPTIMAL)
            if known.gap <= reference["tol"] or lower and not negligible:
                break
        if known.gap <= reference["tol"] or not best.certificate.ok:
            break
    return valued(model), replace(best, certificate=known, status=Status.INACCURATE, notes=(MAYBE_APART,))


def _less_and_less_penalised(data: Dataset, params: dict[str, Any]) -> Iterator[Solution]:
    """Without a penalty the features' units are free, so they are chosen to make a small one harmless."""
    weights, centre = data.sample_weight, np.zeros(data.p)
    spreads = column_spreads(data.X, weights)
    scale = 1 / np.where(spreads > 0, spreads, 1)
    if params["intercept"] and not data.is_sparse:
        centre = weights @ data.X / weights.sum()
    X = data.X @ sp.diags_array(scale) if data.is_sparse else (data.X - centre) * scale
    chain = [params | {"C": C / weights.sum(), "solver": "native"} for C in PATH]
    for best in follow("multiclass", Dataset(X, data.y, weights), chain):
        yield replace(best, model=LinearModel(best.w * scale, best.b - best.w * scale @ centre))


def _lower_bound(data: Dataset, probabilities: Array, intercept: bool) -> float:
    """The unknowns are the flows cᵢpᵢₖ from each row to the classes other than its own."""
    count, weights = probabilities.shape[1], data.sample_weight
    rows, rivals = np.nonzero((probabilities > 0) & (np.arange(count) != data.y[:, None]))
    if not len(rows):
        return 0.0
    Z = _equalities(with_columns(data.X, None, *[np.ones(data.n)] * intercept), rows, data.y[rows], rivals, count)
    flows = weights[rows] * probabilities[rows, rivals]
    room = (weights * probabilities[np.arange(data.n), data.y] / count)[rows]  # so that each row's sum stays below cᵢ
    found = restore(Floats(Rows(Z)), flows, np.ones(len(rows)), [], 0.0, flows + room, insist=False)
    if found is None or found.backward_error is not None:
        return 0.0
    flows, drift = floats(found.alpha), 2 * DRIFT + 2 * count * UNIT
    ends = [np.clip((flows + side * found.radius) * (1 + side * drift) / weights[rows], 0, 1) for side in (-1, 1)]
    sent = [np.minimum(np.bincount(rows, end, data.n), 1) for end in ends]
    # A concave function is least at an end of an interval.
    own = np.minimum(*(xlog1py(share - 1, -share) for share in sent))
    return down(down(total(weights * own) + total(weights[rows] * np.minimum(*map(entr, ends)))))


def _equalities(X: Matrix, rows: Array, own: Array, rivals: Array, count: int) -> Matrix:
    """A row (e_y − eₖ) ⊗ x for each flow. The last class's equalities follow from the others'."""
    X = sp.csr_array(X)
    require_memory(100 * X.nnz * count, "The bound on a multinomial loss without a penalty")
    X = X[rows]
    blocks = [sp.diags_array((own == k) * 1.0 - (rivals == k)) @ X for k in range(count - 1)]
    return sp.hstack(blocks, format="csr")
