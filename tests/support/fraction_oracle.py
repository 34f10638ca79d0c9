"""Objectives in fractions, by the definitions alone, and arithmetics that are as wrong as they are allowed to be.

Only logarithms and square roots are cut short, at 60 digits.
"""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.checker.check import EVALUATORS
from robustsep.checker.rounding import UNIT, Floats, total
from robustsep.operators.rows import Rows
from tests.support.kernel_oracle import fractions

LEAST = 5e-324


def generators(count=20):
    return (np.random.default_rng(seed) for seed in range(count))


def pose(name, X, y, weights=None, **params):
    return lookup(name).pose(rs.Dataset(X, y, weights), params)


def in_decimals(function, *values):
    with localcontext(prec=60):
        return Fraction(function(*(Decimal(v.numerator) / v.denominator for v in map(Fraction, values))))


def root(value):
    return in_decimals(Decimal.sqrt, value)


def log_sum_exp(values):
    top, *others = sorted(values, reverse=True)
    rest = sum(in_decimals(Decimal.exp, value - top) for value in others if value - top > -2000)
    return top + (rest if rest < 1e-30 else in_decimals(Decimal.ln, 1 + rest))


def loss_of(r, loss="hinge", epsilon=0.1, delta=1.0, quantile=0.5, **_):
    eps, delta, q = map(Fraction, (epsilon, delta, quantile))
    return {
        "hinge": lambda: max(r, 0),
        "squared_hinge": lambda: max(r, 0) ** 2,
        "logistic": lambda: log_sum_exp([r, 0]),
        "squared": lambda: r**2,
        "epsilon_insensitive": lambda: max(abs(r) - eps, 0),
        "squared_epsilon_insensitive": lambda: max(abs(r) - eps, 0) ** 2,
        "huber": lambda: r**2 if abs(r) <= delta else 2 * delta * abs(r) - delta**2,
        "quantile": lambda: max(q * r, (q - 1) * r),
    }[loss]()


def penalty_of(w, penalty="l2", l1_ratio=0.5, feature_groups=None, **_):
    if penalty == "group_lasso":
        return sum(root((w[..., np.equal(feature_groups, group)] ** 2).sum()) for group in set(feature_groups))
    if penalty == "nuclear":  # of a matrix with two columns
        (a, b), (_, c) = w.T @ w
        return root(a + c + 2 * root(a * c - b * b))
    l1 = Fraction({"l1": 1, "elastic_net": l1_ratio}.get(penalty, 0))
    return 0 if penalty is None else l1 * abs(w).sum() + (1 - l1) * (w * w).sum() / 2


def supports_of(w, y, uncertainty=None, rho=0.0, rho_below=None, rho_above=None, budget=0, covariance=None, **_):
    """The most that each row's margin falls within its set."""

    def cells(radii):
        return fractions(np.broadcast_to(radii, (len(y), len(w))))

    if rho_below is not None:
        return (np.where(np.outer(y, w) > 0, cells(rho_below), cells(rho_above)) * abs(w)).sum(axis=1)
    if covariance is not None:
        return cells(rho)[:, 0] * root(w @ fractions(covariance) @ w)
    effects = cells(rho) * abs(w)
    if uncertainty == "budget":
        return np.sort(effects)[:, ::-1] @ fractions(np.clip(budget - np.arange(len(w)), 0, 1))
    return effects.sum(axis=1) if uncertainty == "box" else np.array([root(row @ row) for row in effects])


def risk_of(problem, w, b):
    """The objective of `erm`, `robust_soft_margin` or `multiclass` at a plane."""
    params = {name: value for name, value in problem.params.items() if value is not None or name == "penalty"}
    X, y, w, b = fractions(problem.data.X), problem.data.y, fractions(w), fractions(b)[()]
    if w.ndim == 2:
        leads = [scores - scores[own] for scores, own in zip(X @ w.T + b, y)]
        if params["loss"] == "multinomial":
            losses = [log_sum_exp(row) for row in leads]
        else:
            losses = [max(lead + (k != own) for k, lead in enumerate(row)) for row, own in zip(leads, y)]
    else:
        sign, target = map(fractions, problem.structure.loss.sign_and_target(y))
        losses = [loss_of(r, **params) for r in target - sign * (X @ w + b) + supports_of(w, sign, **params)]
    return penalty_of(w, **params) + Fraction(params["C"]) * (fractions(problem.data.sample_weight) @ losses)


class Skewed(Floats):
    """Each product is off by `share` of its size, or of 1, and says so in its error."""

    def __init__(self, rows, share=0.0):
        super().__init__(rows)
        self.share = share

    def residuals(self, *plane):
        r, error = super().residuals(*plane)
        return r + self.share, error + 1.001 * abs(self.share)

    def correlations(self, *weights):
        v, error = super().correlations(*weights)
        return v * (1 + self.share), error + 1.001 * abs(self.share * v)

    def inner(self, *vectors):
        value, error = super().inner(*vectors)
        return value * (1 + self.share), error + 1.001 * abs(self.share * value)


def skewed_evidence(problem, point, share):
    arithmetic = Skewed(Rows(problem.data.X), share)
    with np.errstate(all="ignore"):
        return EVALUATORS[type(problem.structure)](problem.structure, problem.data, point, arithmetic, 1e-6)


def skewed_total(units):
    """A `total` that is off by so many roundings of its terms' sizes, as that of a very long sum may be."""
    return lambda terms: total(terms) + units * UNIT * total(abs(terms))
