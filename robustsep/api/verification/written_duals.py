"""Try to refute a hand-written dual: compare its proved optimum with the primal's on tiny problems."""

import math
from collections.abc import Iterator
from typing import Any

from robustsep.api.samples import sample
from robustsep.api.trees import prove
from robustsep.api.verification.diagnosis import Trial, diagnosed
from robustsep.checker.certificate import Certificate
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.formulation import Formulation, Problem
from robustsep.operators.threads import using_threads
from robustsep.results.verification import Counterexample, DualCheck
from robustsep.solvers import conic
from robustsep.solvers.run import History, Run

# Rows, features and the largest entry, smallest first. Wide entries make a hinge inactive, and weights come last.
SIZES = [(2, 1, 2), (3, 1, 2), (3, 1, 2), (3, 1, 5), (4, 1, 2), (4, 2, 2), (4, 2, 9), (5, 2, 2), (6, 2, 3), (5, 3, 5)]
SIZES += [(8, 2, 9), (8, 3, 2), (3, 4, 3)]
MAX_EVIDENCE = 3  # refuting problems, on all of which a diagnosis must hold
TOL = 1e-7
AGREEMENT = 1e-5  # the two builders' own arithmetic rounds, so a smaller difference refutes nothing


def check_dual(name: str | Formulation, data: Dataset | None = None, **params: Any) -> DualCheck:
    """Look for a tiny problem on which a formulation's dual does not have its primal's optimum, and say why not.

    A refutation is proved. A pass is evidence, not proof. `data` is tried last, and `params` are kept as given.
    """
    formulation = lookup(name)
    if formulation.dual is None:
        raise InputError(
            f"{formulation.name} has no written dual to check. Give it one: Formulation(name, primal, dual)."
        )
    agreeing: list[Trial] = []
    refuting: list[tuple[Trial, Counterexample]] = []
    doubt = "no problem could be built"
    with using_threads():
        for problem, primal, dual in _instances(formulation, data, params):
            if not dual.is_dcp():
                return DualCheck(False, "The dual is not convex by CVXPY's rules. Is its sense, or a sign, wrong?")
            truth, claim = (_bounds(side, formulation.name) for side in (primal, dual))
            trial = Trial(problem, primal, dual, truth.certificate)
            if _differ(truth.certificate, claim.certificate):
                refuting.append((trial, _counterexample(problem, truth, claim)))
            elif _agree(truth.certificate, claim.certificate):
                agreeing.append(trial)
            else:
                doubt = " ".join([*truth.certificate.notes, *claim.certificate.notes]) or "their bounds were too loose"
            if primal.objective.NAME == dual.objective.NAME:
                sense, other = (
                    ("minimises", "maximise") if primal.objective.NAME == "minimize" else ("maximises", "minimise")
                )
                reason = f"The sense is wrong: the primal {sense}, so its dual must {other}, over multipliers."
                return DualCheck(False, reason, _counterexample(problem, truth, claim))
            if len(refuting) == MAX_EVIDENCE:
                break
        if refuting:
            example = refuting[0][1]
            cause = diagnosed([trial for trial, _ in refuting], agreeing)
            return DualCheck(False, f"{cause} {example.finding}".strip(), example)
    if not agreeing:
        return DualCheck(False, f"The dual could not be compared with the primal: {doubt}")
    return DualCheck(
        True, f"Both sides have the same optimum on {len(agreeing)} small problems. That is evidence, not proof."
    )


def _instances(
    formulation: Formulation, data: Dataset | None, given: dict[str, Any]
) -> Iterator[tuple[Problem, Any, Any]]:
    """Yield problems with both their sides. One that the primal refuses is passed over, unless it refuses them all."""
    task, refusal, count = formulation.task_for(given), None, 0
    numbers = {name: value for name, value in formulation.defaults.items() if type(value) in (int, float)}
    numbers = {name: value for name, value in numbers.items() if 0 < value < math.inf}
    samples = [(sample(task, seed, *size), (1, 1, 2, 0.5)[seed % 4]) for seed, size in enumerate(SIZES)]
    samples += [
        (sample(task, seed, *SIZES[seed], is_weighted=True), factor) for seed, factor in ((4, 1), (7, 2), (8, 0.5))
    ]
    for tiny, factor in [*samples, *([] if data is None else [(data, 1)])]:
        # A parameter of 1 would hide a missing factor, so the defaults are varied, each in its own way.
        varied = {name: value * factor ** (k + 1) for k, (name, value) in enumerate(numbers.items())}
        for params in (formulation.without_unused(varied | given) | given, given):
            try:
                problem = formulation.pose_strictly(tiny, params)
                primal = conic.build(problem)
            except Exception as error:  # a user's builder may fail in any way on data that it did not expect
                refusal = error
                continue
            count += 1
            yield problem, primal, conic.build(problem, "dual")
            break
    if not count:
        raise InputError(f"The primal cannot be built on tiny data, so pass some of your own. It said: {refusal}")


def _bounds(built: Any, name: str) -> Any:
    return prove(built, name, "clarabel", Run(TOL, History(name, progress=False)))


def _differ(truth: Certificate, claim: Certificate) -> bool:
    """Say whether the two optima are proved to be apart. Two problems that are both infeasible may well be duals."""
    if truth.status == claim.status == "infeasible":
        return False
    ends = [abs(end) for end in (truth.lower, truth.upper, claim.lower, claim.upper) if math.isfinite(end)]
    allowed = AGREEMENT * max([1e-3, *ends])
    return claim.lower > truth.upper + allowed or claim.upper < truth.lower - allowed


def _agree(truth: Certificate, claim: Certificate) -> bool:
    return all(side.ok or side.upper - side.lower <= 1e-8 for side in (truth, claim))


def _counterexample(problem: Problem, truth: Any, claim: Any) -> Counterexample:
    points = [{v.name(): value for v, value in (side.values or {}).items()} for side in (truth, claim)]
    params = {name: value for name, value in problem.given_params.items() if value is not None}
    return Counterexample(problem.given_data, params, truth.certificate, claim.certificate, *points)
