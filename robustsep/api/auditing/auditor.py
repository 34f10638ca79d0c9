"""Solve the model's own problem for a lower bound, and have the checker evaluate the model as it stands."""

import math
import time
from dataclasses import fields, replace
from typing import Any

import numpy as np

from robustsep.api.auditing.claims import Claim
from robustsep.api.auditing.judging import verdict_on
from robustsep.api.auditing.recognising import claim_of
from robustsep.api.auditing.report import Audit
from robustsep.api.solving import MIN_TOL, solve, valid_tol
from robustsep.checker.certificate import Status
from robustsep.data.errors import number
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup
from robustsep.operators.threads import using_threads
from robustsep.results.ensembles import Ensemble, joined, without_vectors
from robustsep.results.schemes import class_scores, combined, winners
from robustsep.results.splitting import rows_of_params
from robustsep.solvers.plan.kernel import part_of_job

REFERENCE_TOL = 1e-7  # the optimal model must be good enough to compare predictions with, however loose tol is
MIN_SECONDS = 1e-9  # for a part that begins late, which is still judged
TIE = 1e-9  # scores of the optimal model that are this close give either class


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

    X (or a Dataset), y and `sample_weight` are what it was fitted on. `params` are those that the model
    does not hold, such as the C of an imported one. `time_limit` is for all of its problems together.
    """
    seconds = math.inf if time_limit is None else number("time_limit", time_limit, above=0, finite=False)
    deadline = time.perf_counter() + seconds
    tol, claim = valid_tol(tol), claim_of(model, X, y, sample_weight, params)
    reference_tol = max(min(tol / 10, REFERENCE_TOL), MIN_TOL)
    verdicts, optima, rows = {}, [], []
    for output, part in enumerate(claim.parts):
        own = rows_of_params(claim.params, lookup(claim.formulation).per_row, part.rows, claim.data.n)
        with part_of_job(claim.data.n):
            own = lookup(claim.formulation).without_unused(own)
            left = max(deadline - time.perf_counter(), MIN_SECONDS)
            optimum = solve(claim.formulation, part.data, exact=exact, tol=reference_tol, time_limit=left, **own)
        verdicts[part.name] = verdict_on(claim.formulation, claim.model, output, part, optimum, tol, exact)
        optima.append(replace(optimum, model=without_vectors(optimum.model), data=None))
        rows.append(part.rows)
    verdict = combined(verdicts)
    found = {item.name: getattr(verdict, item.name) for item in fields(verdict)}
    notes = [
        f"There is no optimal model to compare with ({optimum.status}). {' '.join(optimum.notes)}"
        for optimum in optima
        if optimum.status is not Status.OPTIMAL or optimum.model is None
    ]
    if not notes:
        best = joined([optimum.model for optimum in optima], rows, claim.data.X)
        found |= _differences(claim, best, tol)
    found["notes"] = (*verdict.notes, *claim.notes, *dict.fromkeys(notes))
    return Audit(
        **found,
        model=type(model).__name__,
        optimum=min(math.fsum(optimum.objective for optimum in optima), verdict.upper),
        rows=int(np.count_nonzero(claim.data.sample_weight)),
    )


def _differences(claim: Claim, best: Ensemble, tol: float) -> dict[str, Any]:
    counted = claim.data.sample_weight > 0
    with using_threads():
        given, optimal = (model.scores(claim.data.X)[counted] for model in (claim.model, best))
    # An objective within tol fixes the scores only to about its square root.
    resolution = math.sqrt(tol) * (np.std(optimal) or abs(optimal).max())
    if claim.classes is not None:
        theirs, best_scores = (class_scores(s, claim.scheme, len(claim.classes)) for s in (given, optimal))
        table = best_scores if best_scores.ndim == 2 else np.outer(best_scores, [0, 1])
        behind = table.max(axis=1) - table[np.arange(len(table)), winners(theirs)]
        is_vote = claim.scheme == "ovo" and len(claim.classes) > 2  # whose ties have a rule
        differs = (winners(theirs) != winners(best_scores)) & (is_vote | (behind > TIE))
    elif lookup(claim.formulation).task_for(claim.params) is Task.REGRESSION:
        differs = abs(given - optimal) > resolution
    else:  # some rows lie on the boundary itself, where either answer is right
        differs = ((given >= 0) != (optimal >= 0)) & (abs(optimal) > resolution)
    return {"changed": int(differs.sum()), "largest_change": float(abs(given - optimal).max())}
