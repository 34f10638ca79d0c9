"""Solve the model's own problem for a lower bound, and have the checker evaluate the model as it stands."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from formulations.arrays import Array
from formulations.catalogue import lookup
from formulations.dataset import Dataset
from robustsep.auditing.claims import Claim
from robustsep.auditing.recognising import claim_of
from robustsep.auditing.report import Audit
from robustsep.certificates.certificate import Certificate, Status
from robustsep.certifying import certify
from robustsep.models import Model
from robustsep.schemes import class_scores, combined, winners
from robustsep.solution import Solution
from robustsep.solving import LEAST_TOL, solve, valid_tol
from robustsep.splitting import is_precomputed, rows_of_params
from robustsep.threads import using_threads

REFERENCE_TOL = (
    1e-7  # the optimal model must be good enough to compare predictions with, however loose tol is
)


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    tol: float = 1e-6,
    exact: bool = False,
    time_limit: float | None = None,
    **params: Any,
) -> Audit:
    """How far a fitted model is from the optimum of its own objective. The model is judged as given.

    X (or a Dataset), y and `sample_weight` are what it was fitted on. `params` are those that the model does not
    hold, such as the C of an imported one. `time_limit` is for each problem that has to be solved.
    """
    tol, claim = valid_tol(tol), claim_of(model, X, y, sample_weight, params)
    reference = {"tol": max(min(tol / 10, REFERENCE_TOL), LEAST_TOL), "time_limit": time_limit}
    verdicts, optima, scores, notes = {}, [], [], list(claim.notes)
    for part, given in zip(claim.parts, claim.models, strict=True):
        own = rows_of_params(claim.params, lookup(claim.formulation).per_row, part.rows, claim.data.n)
        optimum = solve(claim.formulation, part.data, exact=exact, **reference, **own)
        verdicts[part.name] = _verdict(claim.formulation, part.data, own, given, optimum, tol, exact)
        optima.append(optimum.objective)
        if optimum.status is Status.OPTIMAL and optimum.model is not None:
            X = claim.data.X[:, part.rows] if is_precomputed(own) else claim.data.X
            with using_threads():
                scores.append((given.scores(X), optimum.model.scores(X)))
        else:
            notes.append(
                f"There is no optimal model to compare with ({optimum.status}). {' '.join(optimum.notes)}"
            )
    verdict = combined(verdicts)
    found = {item.name: getattr(verdict, item.name) for item in fields(verdict)}
    found |= {"notes": (*verdict.notes, *dict.fromkeys(notes))}
    found |= _differences(claim, scores, tol) if len(scores) == len(optima) else {}
    rows = int(np.count_nonzero(claim.data.sample_weight))
    return Audit(**found, model=type(model).__name__, optimum=math.fsum(optima), rows=rows)


def _verdict(
    name: Any, data: Dataset, params: dict[str, Any], model: Model, optimum: Solution, tol: float, exact: bool
) -> Certificate:
    alpha = optimum.alpha if optimum.certificate.lower < math.inf else None
    verdict = certify(name, data, w=model.w, b=model.b, alpha=alpha, tol=tol, exact=exact, **params)
    known = optimum.certificate
    if optimum.points is None and known.proved and verdict.lower < known.lower < math.inf:
        return replace(verdict, lower=known.lower)  # the optimum's own bound may rest on more than its alpha
    return verdict


def _differences(claim: Claim, scores: list[tuple[Array, Array]], tol: float) -> dict[str, Any]:
    counted = claim.data.sample_weight > 0
    given, optimal = (np.column_stack(side)[counted] for side in zip(*scores))
    if claim.classes is not None:
        ours, theirs = (winners(class_scores(s, claim.scheme, len(claim.classes))) for s in (given, optimal))
        differs = ours != theirs
    else:
        # An objective within tol fixes the scores only to about its square root.
        differs = abs(given - optimal) > math.sqrt(tol) * np.std(claim.data.y[counted].astype(float))
    return {"changed": int(differs.sum()), "largest_change": float(abs(given - optimal).max())}
