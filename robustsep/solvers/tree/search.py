"""Offer the judge ever dearer candidates until its bounds meet.

First a native method, if the tree is a problem that one takes. Then a conic solver, whose answer is tried as it is,
moved inside the cones, and snapped onto a face. Then the same, scaled better. Last, for a small problem, many digits.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustsep.checker.point import Candidate
from robustsep.checker.tree.affine import TooLarge
from robustsep.checker.tree.judge import Judge
from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.operators.clock import OutOfTime, until
from robustsep.solvers.run import Run
from robustsep.solvers.tree import backends, native
from robustsep.solvers.tree.backends import Answer
from robustsep.solvers.tree.candidates import (
    DUST,
    blended,
    margins_for,
    no_multipliers,
    snapped,
    snapped_multipliers,
    snapped_point,
    unsnapped,
)
from robustsep.solvers.tree.interior import inside_primal, onto_rows
from robustsep.solvers.tree.program import Program, program_of

PRECISE_MARGINS = (1e-32, 1e-11)  # the second leaves room for the matrix atoms, which are bounded in floats
PRECISE_DUST = (1e-12, 1e-20)


class Search:
    """`solver` and `method` say what was tried last, and `point` is the last that a solver gave, feasible or not."""

    def __init__(self, judge: Judge, solver: str, run: Run) -> None:
        self.judge = judge
        self.form = judge.form
        self.asked = solver
        self.run = run
        self.solver = self.method = "clarabel" if solver == "auto" else solver
        self.claim = "failure"
        self.point: Array | None = None
        self._deep: dict[str, Answer] = {}
        self._has_held = False  # whether the last candidate proved a bound

    def start(self, until_a_point: bool = False) -> None:
        with contextlib.suppress(OutOfTime), until(self.run.deadline), np.errstate(all="ignore"):
            for candidate in self._candidates():
                self._has_held = self.judge.offer(candidate)
                if self._has_held:
                    bounds = self.form.sense * self.judge.lower, self.form.sense * self.judge.upper
                    self.run.history.add(min(bounds), max(bounds), checked=True)
                if self.judge.is_done or until_a_point and self.point is not None:
                    return

    def _candidates(self) -> Iterator[Candidate]:
        if not self.form.is_variable.any():
            yield Candidate("point", np.ones(self.form.width))
            yield Candidate("multipliers", no_multipliers(self.form))
            return
        if self.asked in ("auto", "native"):
            yield from self._by_native_method()
        if self.asked == "native":
            return
        self.solver = self.method = "clarabel" if self.asked == "auto" else self.asked
        run = replace(self.run, options={}) if self.asked == "auto" else self.run
        program = program_of(self.form)
        answers = []
        for answer in self._answers(program, run):
            answers.append(answer)
            self.claim = answer.claim
            if answer.y is not None and answer.claim not in ("infeasible", "unbounded"):
                self.point = answer.y[: self.form.width]
            yield from self._from_answer(program, answer, run)
            yield from self._repeated_equalities(program, answer)
        if self.asked == "auto":
            with contextlib.suppress(TooLarge):
                yield from self._in_many_digits(program)

    def _by_native_method(self) -> Iterator[Candidate]:
        known = native.recognised(self.form)
        if known is None and self.asked == "native":
            raise InputError('No native method takes this problem as it is written. Use solver="auto".')
        if known is not None:
            for method, candidate in known.candidates(self.run):
                self.solver, self.method = "native", method
                yield candidate

    def _answers(self, program: Program, run: Run) -> Iterator[Answer]:
        accuracy = min(max(run.tol * 1e-3, 1e-13), 1e-9)
        latest = backends.solve(program, self.solver, backends.unscaled(program), run, accuracy)
        yield latest
        for attempt in range(3):
            if run.expired or run.options:
                return
            has_point = latest.y is not None and latest.claim not in ("infeasible", "unbounded")
            if attempt and not has_point:
                return
            scaling = backends.fitted(program, latest) if attempt else backends.balanced(program)
            answer = backends.solve(program, self.solver, scaling, run, max(accuracy / 1e3, 1e-14))
            latest = answer if answer.claim == "optimal" or not has_point else latest
            yield answer

    def _from_answer(self, program: Program, answer: Answer, run: Run) -> Iterator[Candidate]:
        plainly = replace(run, options={})
        if answer.claim == "infeasible":
            if self.solver != "clarabel":  # few others hand over their rays
                answer = backends.solve(program, "clarabel", backends.balanced(program), plainly, 1e-10)
            yield from self._every(program.without_objective(), answer, "contradiction")
        elif answer.claim == "unbounded":
            for kind, other in (("ray", program.rays()), ("point", program.without_objective())):
                found = backends.solve(other, "clarabel", backends.balanced(other), plainly, 1e-12)
                is_empty = kind == "point" and found.claim == "infeasible"
                yield from self._every(other, found, "contradiction" if is_empty else kind)
        elif answer.y is not None:
            yield from self._both_sides(program, answer)

    def _every(self, program: Program, answer: Answer, kind: str) -> Iterator[Candidate]:
        """Yield candidates of one kind until one of them holds."""
        in_floats, again = itertools.tee(unsnapped(program, answer, kind, self.judge.tol))
        in_rationals = (replace(candidate, exact=True) for candidate in again)
        for candidate in itertools.chain(in_floats, snapped(program, answer, kind), in_rationals):
            if kind in self.judge.best:
                return
            yield candidate

    def _both_sides(self, program: Program, answer: Answer) -> Iterator[Candidate]:
        """Improve each bound in floats until it is near the solver's estimate, and only then turn to rationals."""
        assert answer.y is not None
        judge, estimate = self.judge, program.value(answer.y)
        allowed = judge.tol / 3 * abs(estimate)

        def is_loose(kind: str) -> bool:
            return not (judge.upper <= estimate + allowed if kind == "point" else judge.lower >= estimate - allowed)

        failed = []
        for kind in ("point", "multipliers"):
            for count, candidate in enumerate(unsnapped(program, answer, kind, self.judge.tol)):
                yield candidate
                failed += [candidate] if count and not self._has_held else []
                if not is_loose(kind):
                    break
        yield Candidate("multipliers", no_multipliers(self.form))
        if judge.lower == 0:
            yield from self._perfect_fit(program, answer)
        yield from (replace(candidate, exact=True) for candidate in failed if is_loose(candidate.kind))
        for kind in ("point", "multipliers"):
            if is_loose(kind):
                yield from snapped(program, answer, kind)
            if is_loose(kind):
                yield from blended(program, answer, kind, self._deep_inside(program, kind))

    def _deep_inside(self, program: Program, kind: str) -> Answer:
        """With nothing to optimise, an interior-point method ends far from every constraint."""
        if kind not in self._deep:
            flat = program.without_objective() if kind == "point" else program.without_dual_objective()
            run = replace(self.run, options={})
            self._deep[kind] = backends.solve(flat, "clarabel", backends.unscaled(flat), run, 1e-9)
        return self._deep[kind]

    def _perfect_fit(self, program: Program, answer: Answer) -> Iterator[Candidate]:
        """An optimum of 0 has no relative gap. It takes residuals that are 0, if need be by a backward error."""
        assert answer.y is not None
        yield from snapped(program, answer, "point")
        candidate = snapped_point(self.form, "point", answer.y, answer.units, DUST[0])
        yield replace(candidate, values=onto_rows(self.form, candidate.values, candidate.tight), may_excuse=True)

    def _repeated_equalities(self, program: Program, answer: Answer) -> Iterator[Candidate]:
        """Equalities that repeat each other can disagree by the rounding of their constants."""
        if answer.claim == "optimal" and answer.y is not None and self.judge.upper == math.inf:
            y = inside_primal(program, answer.y, margins_for(program, self.judge.tol)[0])
            yield from [] if y is None else [Candidate("point", y[: self.form.width], may_excuse=True)]

    def _in_many_digits(self, program: Program) -> Iterator[Candidate]:
        from robustsep.solvers.tree import precise

        if self.run.expired or not precise.is_small(program):
            return
        self.solver, self.method = "native", "interior point in many digits"
        program = program_of(self.form.in_rationals(), keeps_squares=False)
        for margin in PRECISE_MARGINS:
            for answer in precise.answers(program, margin):
                yield from self._from_precise(program, answer)
                if "ray" in self.judge.best:
                    for other in precise.answers(program.without_objective(), margin):
                        yield from self._from_precise(program, other)
                    break

    def _from_precise(self, program: Program, answer: Answer) -> Iterator[Candidate]:
        assert answer.y is not None and answer.z is not None
        if answer.claim != "infeasible":
            kind = "point" if answer.claim == "optimal" else "ray"
            yield Candidate(kind, answer.y[: self.form.width], exact=True)
            yield from (snapped_point(self.form, kind, answer.y, answer.units, share) for share in PRECISE_DUST)
        if answer.claim != "unbounded":
            kind = "multipliers" if answer.claim == "optimal" else "contradiction"
            form = self.form if answer.claim == "optimal" else self.form.without_objective
            v = program.multipliers(answer.z)
            for share in (0.0, *PRECISE_DUST):
                yield Candidate(kind, snapped_multipliers(form, v, answer.units, share), exact=True)
