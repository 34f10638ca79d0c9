"""What is wrong with a student's plane or multipliers, in numbers that the student can recompute.

The checker repairs multipliers, and reports relative violations. A mark must do neither, so it works on the
numbers as they were given, and takes only the optimum from a solve.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from robustsep.api.solution import Solution
from robustsep.api.solving import build
from robustsep.checker.certificate import Certificate
from robustsep.data.arrays import Array, dense

MARGINS = ("feasibility", "hard_margin", "sphere", "box")
HULLS = ("convex_hull", "reduced_hull")
SLACKS = ("slack_lp", "soft_margin", "kernel_svm")
PLANES = ("erm", "robust_soft_margin", "svr")  # whose multipliers are left to the certificate
# Any other parameter, such as bounds on w, may change the conditions that are checked here.
KNOWN_PARAMETERS = {"C", "intercept", "norm", "mu", "loss", "penalty", "l1_ratio", "epsilon", "uncertainty", "rho"}
KNOWN_PARAMETERS |= {"rho_below", "rho_above", "kernel", "gamma", "degree", "coef0"}
OBJECTIVES = {"slack_lp": "total slack", "hard_margin": "½‖w‖₂²", "sphere": "‖w‖₂", "box": "‖w‖₁"}
NORMS = {1: "₁", 2: "₂", math.inf: "∞"}
MAX_LISTED = 8  # entries of a point
ROUNDING = 1e-12  # a sum this small beside its terms is shown as 0


def shown(value: Any, digits: int = 4) -> str:
    """A number, or a point in brackets."""
    if np.ndim(value):
        entries = [shown(entry, digits) for entry in value[:MAX_LISTED]]
        return f"({', '.join(entries)}{', …' if len(value) > MAX_LISTED else ''})"
    return f"{float(value) + 0.0:.{digits}g}"


def told_apart(first: Any, second: Any) -> tuple[str, str]:
    """Two numbers or points, with four digits or with as many more as show that they differ."""
    digits = next((digits for digits in range(4, 16) if shown(first, digits) != shown(second, digits)), 4)
    return shown(first, digits), shown(second, digits)


def can_explain(name: str, params: Iterable[str], has_multipliers: bool) -> bool:
    """Whether an Attempt knows the conditions of this formulation with these parameters."""
    is_known = name in (*MARGINS, *HULLS, *SLACKS) or (name in PLANES and not has_multipliers)
    return is_known and KNOWN_PARAMETERS.issuperset(params)


def _dot(left: Array, right: Any) -> Any:
    """A product in which terms that cancel give 0, as they do by hand."""
    product = left @ right
    return np.where(abs(product) <= ROUNDING * (abs(left) @ abs(right)), 0.0, product)[()]


class Attempt:
    """A student's numbers, beside the checker's verdict on them and the best answer to the same problem.

    Rows of weight 0 get the sign 0 and the multiplier 0, so that they count for nothing and keep their numbers.
    """

    def __init__(self, w: Any, b: Any, alpha: Any, certificate: Certificate, best: Solution) -> None:
        assert best.data is not None
        self.certificate = certificate
        self.best = best
        self.data = best.data
        self.name = best.formulation
        self.tol = certificate.tol
        self.has_intercept = best.params.get("intercept", True)
        self.X = dense(self.data.X)
        self.is_used = self.data.sample_weight > 0
        self.y = self.is_used * (1 if best.classes is None else np.where(self.data.y == best.classes[-1], 1, -1))
        self.w: Any = None if w is None else np.asarray(w, float).ravel()
        self.b: Any = None if b is None else np.asarray(b, float).ravel()[0]
        self.alpha: Any = None if alpha is None else np.asarray(alpha, float).ravel() * self.is_used

    @property
    def is_witness(self) -> bool:
        """Whether the multipliers are offered as proof that no plane exists."""
        lacks_optimum = self.name == "feasibility" or self.best.objective == math.inf
        return self.name in MARGINS and self.w is None and lacks_optimum

    def faults(self) -> Iterator[str]:
        """What is wrong, the most basic first. Only the first is sure to make sense."""
        if self.alpha is not None:
            yield from self._limit_faults()
            if self.is_witness:
                yield from self._witness_faults()
            else:
                yield from self._sum_faults()
        if self.w is not None and self.name in MARGINS:
            yield from self._margin_faults()
        if self.name in HULLS:
            yield from self._hull_faults()
        elif not (self.certificate.ok or self.is_witness):
            yield from self._value_faults()

    def praise(self) -> str:
        """Why an attempt without faults is right."""
        optimum = shown(self.best.objective)
        if self.is_witness and not self.has_intercept:
            return "your weights make the origin out of the points yᵢxᵢ, so no plane exists"
        if self.is_witness:
            return f"your weights make the point {shown(self._mean(1))} out of either class, so no plane separates them"
        if self.name == "feasibility":
            return "every point has y f(x) ≥ 1"
        if self.name in HULLS:
            return f"the hulls are {optimum} apart"
        if self.w is None:
            return f"your multipliers reach the best dual value, {optimum}"
        if self.alpha is None:
            return f"you reach the best {OBJECTIVES.get(self.name, 'objective')}, {optimum}"
        return f"your objective and your dual value meet at {optimum}"

    def _differs(self, value: float, target: float) -> bool:
        return abs(value - target) > self.tol * max(abs(value), abs(target))

    def _total(self, sign: int) -> float:
        return float(self.alpha[self.y == sign].sum())

    def _mean(self, sign: int) -> Array:
        return _dot(self.alpha * (self.y == sign), self.X) / self._total(sign)

    def _limit_faults(self) -> Iterator[str]:
        row = int(self.alpha.argmin())
        if self.alpha[row] < -self.tol * abs(self.alpha).max():
            yield f"alpha[{row}] is {shown(self.alpha[row])}, and none may be negative"
        cap = 1.0 if self.name == "slack_lp" else self.best.params.get("C") or self.best.params.get("mu") or math.inf
        caps = cap * np.where(self.is_used, self.data.sample_weight, 1)
        row = int((self.alpha / caps).argmax())
        if self.alpha[row] > caps[row] * (1 + self.tol):
            yield "alpha[{}] is {}, which is above its cap of {}".format(row, *told_apart(self.alpha[row], caps[row]))

    def _witness_faults(self) -> Iterator[str]:
        if not self.has_intercept:
            point = _dot(self.alpha * self.y, self.X) / (self.alpha.sum() or 1)
            if not self.alpha.any() or abs(point).max() > self.tol * abs(self.X).max():
                yield f"your weights must make the origin out of the points yᵢxᵢ, and they make {shown(point)}"
            return
        for sign, side in ((1, "positive"), (-1, "negative")):
            if self._total(sign) <= 0:
                yield f"your weights leave out every {side} point, and a witness needs both classes"
        allowance = self.tol * np.ptp(self.X, axis=0) + ROUNDING * abs(self._mean(1))
        if (abs(self._mean(1) - self._mean(-1)) > allowance).any():
            positive, negative = told_apart(self._mean(1), self._mean(-1))
            yield (
                f"your weights make the point {negative} out of the negatives and {positive} out of the positives, "
                "and a witness needs these to be one point"
            )
        if self._differs(self._total(1), self._total(-1)):
            yield (
                "the point is right, but the positives' weights add up to {} and the negatives' to {}, "
                "and these totals must be equal"
            ).format(*told_apart(self._total(1), self._total(-1)))

    def _sum_faults(self) -> Iterator[str]:
        if self.name in HULLS:
            totals = {"positives' weights": self._total(1), "negatives' weights": self._total(-1)}
            for weights, total in (totals if self.has_intercept else {"weights": self.alpha.sum()}).items():
                if self._differs(total, 1):
                    yield f"the {weights} add up to {told_apart(total, 1)[0]}, and must add up to 1"
            return
        if self.has_intercept and self._differs(self._total(1), self._total(-1)):
            yield f"your Σ αᵢyᵢ is {shown(self.alpha @ self.y)}, and it must be 0"
        v = _dot(self.alpha * self.y, self.X)
        if self.name == "slack_lp" and (abs(v) > self.tol * (self.alpha @ abs(self.X))).any():
            yield f"your Σ αᵢyᵢxᵢ is {shown(v)}, and it must be 0"
        norm = {"sphere": 2, "box": math.inf}.get(self.name)
        if norm is not None and np.linalg.norm(v, norm) > 1 + self.tol:
            length = told_apart(np.linalg.norm(v, norm), 1)[0]
            yield f"your ‖Σ αᵢyᵢxᵢ‖{NORMS[norm]} is {length}, and it may be at most 1"

    def _margins(self) -> Array:
        scores = _dot(np.column_stack([self.X, np.ones(self.data.n)]), np.append(self.w, self.b or 0))
        return np.where(self.is_used, self.y * scores, math.inf)

    def _margin_faults(self) -> Iterator[str]:
        margins = self._margins()
        row = int(margins.argmin())
        if margins[row] < 1 - self.tol:
            point = f"the point {shown(self.X[row])} in row {row}"
            yield f"{point} has y f(x) = {told_apart(margins[row], 1)[0]}, and every point needs at least 1"

    def _hull_faults(self) -> Iterator[str]:
        norm = float(self.best.params["norm"])
        if self.alpha is not None:
            ends = [_dot(self.alpha * self.y, self.X), np.zeros(self.data.p)]
            if self.has_intercept:
                ends = [self._mean(1), self._mean(-1)]
            distance = float(np.linalg.norm(ends[0] - ends[1], norm))
            if self._differs(distance, self.best.objective) and not self.certificate.ok:
                yours, best = told_apart(distance, self.best.objective)
                pair = f"x₊ = {shown(ends[0])} and x₋ = {shown(ends[1])}"
                yield f"your weights make {pair}, which are {yours} apart, and the closest pair is {best} apart"
        if self.w is not None:
            dual_norm = 2 if norm == 2 else 1
            length = float(np.linalg.norm(self.w, dual_norm))
            if self._differs(length, 1):
                yield f"your ‖w‖{NORMS[dual_norm]} is {told_apart(length, 1)[0]}, and a unit normal has length 1"
            width = self._slab_width()
            if self._differs(width, self.best.objective) and not self.certificate.ok:
                yours, best = told_apart(width, self.best.objective)
                yield f"along your w the gap from the negatives to the positives is {yours}, and the widest is {best}"

    def _slab_width(self) -> float:
        if self.name == "reduced_hull":
            return self.certificate.lower
        heights = self.y * _dot(self.X, self.w)
        hulls = [self.y > 0, self.y < 0] if self.has_intercept else [self.is_used]
        return sum(heights[rows].min() for rows in hulls)

    def _value_faults(self) -> Iterator[str]:
        best, objective = self.best.objective, self.certificate.objective
        if self.w is not None and self._differs(objective, best):
            yours, optimum = told_apart(objective, best)
            yield f"your {OBJECTIVES.get(self.name, 'objective')} is {yours}, and the best is {optimum}{self._parts()}"
        if self.alpha is None:
            return
        value = self._dual_value()
        if best - value > 1e-9 * abs(best):
            yield "your multipliers give the dual value {}, and the best is {}".format(*told_apart(value, best))
        if self.w is None and self.b is not None and self._differs(objective, best):
            yours, optimum = told_apart(objective, best)
            yield f"your multipliers are optimal, but with your b the objective is {yours}, and the best is {optimum}"

    def _parts(self) -> str:
        """How the objective of the student's plane comes about."""
        if self.name == "slack_lp":
            return f"; your slacks are {shown(np.maximum(0, 1 - self._margins()))}"
        params = self.best.params
        penalties = {"l2": ("½‖w‖₂²", self.w @ self.w / 2), "l1": ("‖w‖₁", abs(self.w).sum())}
        if self.name in MARGINS or params.get("penalty", "l2") not in penalties:
            return ""
        symbol, penalty = penalties[params.get("penalty", "l2")]
        loss = _dot(np.array([self.certificate.objective, penalty]), np.array([1, -1])) / params["C"]
        what = "slack" if self.name == "soft_margin" else "loss"
        return f"; you have {symbol} = {shown(penalty)} and a total {what} of {shown(loss)}"

    def _dual_value(self) -> float:
        """The objective of the dual's builder at the multipliers."""
        dual = build(self.name, self.data, side="dual", **self.best.params)
        dual.var_dict["alpha"].value = self.alpha[self.is_used]
        return float(dual.objective.value)
