"""Solve a run of settings that differ in C alone as one job: posed once, traced, and checked in batches."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.api.reporting import solution_from
from robustsep.api.solution import Solution
from robustsep.api.solving import DEFAULT_TOL, valid_tol
from robustsep.checker.batches import check_together
from robustsep.checker.certificate import Certificate
from robustsep.data.dataset import Dataset
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation, Problem
from robustsep.operators.threads import using_threads
from robustsep.results.decomposition import as_one_problem, decomposed
from robustsep.solvers.plan.table import LABELS, NEWTON
from robustsep.solvers.run import History, Run
from robustsep.solvers.tracing.driver import batch_size, can_trace, trace

MIN_VALUES = 3
HEEDED = ("tol", "threads", "progress")
LEFT_TO_PLAN = {"solver": "auto", "method": None, "time_limit": None, "exact": False, "solver_options": None}


def traced(formulation: Formulation, data: Dataset, chain: Sequence[Mapping[str, Any]]) -> Iterator[Solution | None]:
    """Yield the solutions of the first settings, as far as they can be traced. None stands for one that is not ok.

    The caller has just checked that the data is unchanged.
    """
    problems = _posed(formulation, data, chain)
    if not problems:
        return
    tol = valid_tol(chain[0].get("tol", DEFAULT_TOL))
    run = Run(tol, History(formulation.name, chain[0].get("progress")))
    points = trace(problems[0], [problem.structure.C for problem in problems], run)
    size = batch_size(problems[0])
    try:
        for first in range(0, len(problems), size):
            with using_threads(chain[0].get("threads")), np.errstate(all="ignore"):
                batch = list(itertools.islice(points, size))
                if not batch:
                    return
                posed = problems[first : first + len(batch)]
                certificates = check_together(posed, batch, tol)
            for problem, certificate in zip(posed, certificates):
                yield _solution(problem, certificate, run)
    finally:
        run.history.close()


def _posed(formulation: Formulation, data: Dataset, chain: Sequence[Mapping[str, Any]]) -> list[Problem]:
    """Return a problem for each setting, or none if the chain cannot be traced."""
    if formulation is not lookup("erm") or len(chain) < MIN_VALUES or not _differ_in_cost_alone(chain):
        return []
    params = {name: value for name, value in chain[0].items() if name not in HEEDED}
    for name, default in LEFT_TO_PLAN.items():
        given = params.pop(name, default)
        if type(given) is not type(default) or given != default:
            return []
    if data.is_remote or decomposed(formulation, data.without_checksum(), params) is not None:
        return []
    formulation, params = as_one_problem(formulation, formulation.without_unused(params))
    first = replace(formulation.pose_strictly(data.without_checksum(), params), given_data=data)
    return [_at_cost(first, own["C"]) for own in chain] if can_trace(first) else []


def _differ_in_cost_alone(chain: Sequence[Mapping[str, Any]]) -> bool:
    first = chain[0]
    return "C" in first and all(
        own.keys() == first.keys() and all(own[name] is first[name] for name in own.keys() - {"C"}) for own in chain
    )


def _at_cost(problem: Problem, C: float) -> Problem:
    return replace(
        problem,
        structure=replace(problem.structure, C=C),
        params=problem.params | {"C": C},
        given_params=problem.given_params | {"C": C},
    )


def _solution(problem: Problem, certificate: Certificate, run: Run) -> Solution | None:
    """The history holds the point's own bounds alone, timed from the start of the job."""
    if not certificate.ok:
        return None
    run.history.steps.clear()
    run.history.add(certificate.lower, certificate.upper, checked=True)
    return solution_from(problem, certificate, "native", LABELS[NEWTON], run)
