"""Say what is wrong with a refuted dual, by finding one change that mends it on every problem tried.

The changes are those of a slip: a term or a limit with the wrong sign or factor, and a constraint too few or too many.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from robustsep.api.duals import derived
from robustsep.api.samples import in_symbols, legible_sample, names_in, numbers_of
from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.tree.errors import Unsupported
from robustsep.atoms.tree.reading import kind_of
from robustsep.checker.certificate import Certificate
from robustsep.checker.tree.lifting import lift
from robustsep.modelling.formulation import Problem
from robustsep.results.derivation.dual import Dual
from robustsep.results.derivation.symbols import number_text, sum_text, with_number
from robustsep.results.derivation.writing import Writer
from robustsep.solvers.run import History, Run
from robustsep.solvers.tree import backends
from robustsep.solvers.tree.program import program_of

FACTORS = (0.5, 2.0, 0.25, 4.0)
AGREEMENT = 1e-5
MAX_PARTS = 8  # terms or constraints that are tried


@dataclass(frozen=True, eq=False)
class Trial:
    """One problem, both its sides, and the bounds on its optimum."""

    problem: Problem
    primal: Any
    dual: Any
    truth: Certificate

    @cached_property
    def right(self) -> Dual:
        return derived(self.primal, names_in(self.problem.data))


Change = Callable[[Trial], Any]  # returns the written dual, changed


def diagnosed(refuting: list[Trial], agreeing: list[Trial]) -> str:
    """Return a sentence on the fault, or else the derived dual to compare with."""
    shown = _legible(refuting[-1])
    if shown is None:
        return ""
    numbers = ", ".join(f"{name} = {number_text(value)}" for name, value in numbers_of(shown.problem).items())
    at_numbers = f" The numbers are those of {numbers}." if numbers else ""
    for sentence, change in _changes(shown):
        if all(_mends(change, trial) for trial in [*refuting, *agreeing[-4:]]):
            return sentence + at_numbers
    objective, constraints = sum_text(shown.right.gains), ", ".join(shown.right.constraint_texts()) or "no constraint"
    return f"The dual is wrong. The derived one has the objective {objective}, with {constraints}.{at_numbers}"


def _legible(trial: Trial) -> Trial | None:
    """Build the trial again to be written out, as far as its builders allow.

    On tiny data a matrix looks like a vector, and a parameter's value like any other number of the formula.
    """
    posed = trial.problem
    for data in (legible_sample(posed.task), posed.given_data):
        for has_symbols in (True, False):
            with contextlib.suppress(Exception):  # a user's builder may fail in any way on what it did not expect
                problem = posed.formulation.pose(data, posed.given_params)
                problem = in_symbols(problem) if has_symbols else problem
                shown = Trial(problem, problem.build(), problem.build("dual"), trial.truth)
                if shown.right and shown.dual.is_dcp():
                    return shown
    return None


def _mends(change: Change, trial: Trial) -> bool:
    try:
        changed = change(trial)
        value = _optimum(changed) if changed.is_dcp() else math.nan
    except (IndexError, KeyError, ValueError, Unsupported):  # this problem has not the same parts
        return False
    return math.isclose(value, trial.truth.objective, rel_tol=AGREEMENT, abs_tol=1e-7)


def _optimum(problem: Any) -> float:
    """Return it in floats, as a diagnosis needs no proof."""
    program = program_of(lift(problem))
    answer = backends.solve(program, "clarabel", backends.unscaled(program), Run(1e-6, History("", False)), 1e-9)
    values = {"infeasible": math.inf, "unbounded": -math.inf}
    value = (
        program.value(answer.y)
        if answer.claim == "optimal" and answer.y is not None
        else values.get(answer.claim, math.nan)
    )
    return program.form.sense * value


def _changes(shown: Trial) -> Iterator[tuple[str, Change]]:
    writer = Writer(shown.dual, names_in(shown.problem.data))
    for k, line in enumerate(shown.right.lines[:MAX_PARTS]):
        for j, constraint in enumerate(line.constraints):
            pairing = _pairing(shown, constraint)
            for sign in () if pairing is None else (1, -1):
                is_alike = sign > 0 and len(line.constraints) == 1 and _has_same_names(pairing)
                text = line.text if is_alike else writer.constraint(_put(constraint, pairing, sign))
                yield f"A constraint is missing: the dual needs {text}.", _adding(k, j, sign)
    for k, term in enumerate(_terms(shown.dual.objective.expr)[:MAX_PARTS]):
        text = writer.text(term)
        yield f"The sign of the term {text} in the objective is wrong.", _scaling_term(k, -1)
        for factor in FACTORS:
            yield (
                f"The term {text} in the objective lacks a factor of {with_number(factor, '')}.",
                _scaling_term(k, factor),
            )
    for k, constraint in enumerate(shown.dual.constraints[:MAX_PARTS]):
        text = writer.constraint(constraint)
        if kind_of(constraint) == "Inequality":
            yield (
                f"The constraint {text} has the wrong sign: it faces the wrong way.",
                _replacing(k, lambda c: [c.args[0] >= c.args[1]]),
            )
            for factor in FACTORS:
                yield (
                    f"The limit in {text} lacks a factor of {number_text(factor)}.",
                    _scaling_limit(k, _always(factor)),
                )
            yield (
                f"The limit in {text} lacks a factor of n, the number of rows.",
                _scaling_limit(k, lambda t: t.problem.data.n),
            )
            yield f"The limit in {text} lacks a factor of 1/n.", _scaling_limit(k, lambda t: 1 / t.problem.data.n)
            yield (
                f"The limit in {text} lacks a factor: the rows' weights.",
                _scaling_limit(k, lambda t: t.problem.data.sample_weight),
            )
        yield f"The constraint {text} does not belong in the dual.", _replacing(k, lambda c: [])


def _always(factor: float) -> Callable[[Trial], float]:
    return lambda trial: factor


def _terms(node: Any) -> list[Any]:
    return [term for arg in node.args for term in _terms(arg)] if kind_of(node) == "AddExpression" else [node]


def _scaling_term(place: int, factor: float) -> Change:
    def change(trial: Trial) -> Any:
        terms = _terms(trial.dual.objective.expr)
        terms[place] = factor * terms[place]
        return cp.Problem(type(trial.dual.objective)(sum(terms)), trial.dual.constraints)

    return change


def _replacing(place: int, by: Callable[[Any], list[Any]]) -> Change:
    def change(trial: Trial) -> Any:
        constraints = list(trial.dual.constraints)
        constraints[place : place + 1] = by(constraints[place])
        return cp.Problem(trial.dual.objective, constraints)

    return change


def _scaling_limit(place: int, factor: Callable[[Trial], Any]) -> Change:
    def change(trial: Trial) -> Any:
        def scaled(constraint: Any) -> list[Any]:
            lesser, greater = (cp.multiply(factor(trial), a) if a.is_constant() else a for a in constraint.args)
            return [lesser <= greater]

        return _replacing(place, scaled)(trial)

    return change


def _adding(line: int, place: int, sign: int) -> Change:
    def change(trial: Trial) -> Any:
        constraint = trial.right.lines[line].constraints[place]
        pairing = _pairing(trial, constraint)
        if pairing is None:
            raise KeyError
        return cp.Problem(trial.dual.objective, [*trial.dual.constraints, _put(constraint, pairing, sign)])

    return change


def _pairing(trial: Trial, constraint: Any) -> dict[Any, Any] | None:
    """Match a derived constraint's variables with written ones of the same shape, by name where that fits."""
    pairing: dict[Any, Any] = {}
    for ours in constraint.variables():
        fitting = [
            v for v in trial.dual.variables() if v.size == ours.size and v.id not in {p.id for p in pairing.values()}
        ]
        if not fitting:
            return None
        pairing[ours] = min(fitting, key=lambda theirs: theirs.name() != ours.name())
    return pairing


def _has_same_names(pairing: Any) -> bool:
    return all(ours.name() == theirs.name() for ours, theirs in pairing.items())


def _put(node: Any, pairing: Any, sign: int) -> Any:
    """Return a constraint or an expression in the written dual's variables."""
    if kind_of(node) == "Variable":
        theirs = cp.reshape(pairing[node], node.shape, order="C")
        return theirs if sign > 0 else -theirs
    args = [_put(arg, pairing, sign) for arg in node.args]
    if isinstance(node, cp.Constraint):
        return type(node)(*args)
    return node.copy(args) if args else node
