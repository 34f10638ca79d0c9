"""Keep the best bounds that candidates prove for one problem, and write the certificate."""

import math
from dataclasses import replace

import numpy as np

from robustsep.atoms.tree.errors import Outside, Unsupported, require
from robustsep.checker.certificate import Certificate, relative_gap
from robustsep.checker.point import Candidate
from robustsep.checker.processor import departures
from robustsep.checker.rounding import down, up
from robustsep.checker.tree import conditions
from robustsep.checker.tree.affine import TooLarge
from robustsep.checker.tree.bounds import Bound, descent_along, lower_bound, upper_bound
from robustsep.checker.tree.lifting import Form
from robustsep.data.arrays import Array

KINDS = ("point", "multipliers", "contradiction", "ray")


class Judge:
    """`lower` and `upper` are those of the form, which is always a minimisation."""

    def __init__(self, form: Form, tol: float, exact: bool = False) -> None:
        self.form = form
        self.tol = tol
        self.exact = exact
        self.best: dict[str, tuple[Candidate, Bound]] = {}

    def offer(self, candidate: Candidate) -> bool:
        """Check a candidate, keep it if it is the best of its kind, and say whether it proves anything."""
        if self.exact:
            candidate = replace(candidate, exact=True, may_excuse=False)
        try:
            with np.errstate(all="ignore"):
                bound = self._bound_from(candidate)
        except (Outside, TooLarge, Unsupported, np.linalg.LinAlgError):
            return False
        side = 1 if candidate.kind == "multipliers" else -1
        if candidate.kind not in self.best or side * bound.value > side * self.best[candidate.kind][1].value:
            self.best[candidate.kind] = candidate, bound
        return True

    def _bound_from(self, candidate: Candidate) -> Bound:
        form = self.form.in_rationals() if candidate.exact else self.form
        is_primal = candidate.kind in ("point", "ray")
        if candidate.kind not in KINDS or np.shape(candidate.values) != (
            form.width if is_primal else form.matrix.height,
        ):
            raise ValueError("its proof does not fit this problem")
        require(np.array(form.backward_error == self.form.backward_error))
        tight = np.arange(0) if candidate.tight is None else candidate.tight
        require((tight > 0) & (tight < form.matrix.height))
        if candidate.kind == "point":
            return upper_bound(form, candidate.values, tight, candidate.may_excuse)
        if candidate.kind == "multipliers":
            return lower_bound(form, candidate.values)
        require(np.array(form.backward_error is None))
        if candidate.kind == "ray":
            require(np.array(form.problem.is_dcp()))
            return descent_along(form, candidate.values, tight)
        bound = lower_bound(form.without_objective, candidate.values)
        require(np.array(bound.value > 0))
        return bound

    def found(self, kind: str) -> Array | None:
        """Return the best candidate of a kind as it was repaired, in floats."""
        return self.best[kind][1].point.middle if kind in self.best else None

    @property
    def is_infeasible(self) -> bool:
        return "contradiction" in self.best

    @property
    def is_unbounded(self) -> bool:
        return "ray" in self.best and "point" in self.best and self.best["point"][1].backward_error is None

    @property
    def upper(self) -> float:
        if self.is_unbounded:
            return -math.inf
        return self.best["point"][1].value if "point" in self.best and not self.is_infeasible else math.inf

    @property
    def lower(self) -> float:
        if self.is_infeasible:
            return math.inf
        if "multipliers" not in self.best:
            return -math.inf
        bound = self.best["multipliers"][1]
        excused = self.best["point"][1].excused if "point" in self.best else None
        if excused is None:
            return bound.value
        price = 1.01 * float(abs(bound.point).rounded().hi @ excused)  # so that both bounds are for the same data
        return down(bound.value - up(price)) if price else bound.value

    @property
    def is_done(self) -> bool:
        return relative_gap(self.lower, self.upper) <= self.tol

    def certificate(self, name: str) -> Certificate:
        form, x = self.form, self.found("point")
        kinds = ["contradiction"] if self.is_infeasible else ["point", "ray" if self.is_unbounded else "multipliers"]
        used = [self.best[kind] for kind in kinds if kind in self.best]
        errors = [form.backward_error, *(bound.backward_error for _, bound in used)]
        backward_error = max(filter(None, errors), default=None)
        objective = self.upper
        measures: tuple = ()
        model_gap = None
        if x is not None and math.isfinite(objective):
            reading = conditions.read(form, x)
            measures = conditions.report(form, reading, self.found("multipliers"))
            objective = float(np.fmax(np.fmin(reading.objective, self.upper), self.lower))
            if self.best["point"][0].exact and self.is_done and not reading.reaches(self.lower, self.upper, self.tol):
                model_gap = relative_gap(self.lower, reading.objective)
        lower, upper = (self.lower, self.upper) if form.sense > 0 else (-self.upper, -self.lower)
        return Certificate(
            name,
            lower + 0.0,
            upper + 0.0,
            form.sense * objective + 0.0,
            self.tol,
            proved=backward_error is None and not departures(),
            conditions=measures,
            notes=departures(),
            exact=bool(used) and all(candidate.exact for candidate, _ in used),
            backward_error=backward_error,
            model_gap=model_gap,
            candidates=tuple(candidate for candidate, _ in used),
            is_maximum=form.sense < 0,
        )
