"""Ways to minimise Newton's quadratic model, ½ Σ dᵢ (xᵢᵀdw + db)² − vᵀdw − imbalance db + R(w + dw).

The intercept is eliminated first, which centres the features on their d-weighted mean.
"""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.arrays import Array
from robustsep.operators.factor import factor_cost
from robustsep.operators.rows import Rows, may_compile
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.newton.equations import (
    MAX_PRODUCTS,
    MIN_PRODUCTS,
    PRODUCT_OVERHEAD,
    Equations,
    Preconditioner,
)
from robustsep.solvers.newton.preconditioners import (
    MAX_FACTORISED,
    MIN_SIGNAL,
    MendedGram,
    SampledFactor,
    by_diagonal,
    has_lasting_gram,
)
from robustsep.solvers.newton.quadratic import ProximalGradient, minimise_on_matrix
from robustsep.solvers.newton.reach import Reach
from robustsep.solvers.reductions.aggregation import least

MAX_FACTORISED_IN_PLAY = 400  # features
MAX_EXACT_STEP = 11  # products; exact steps are fewer, so up to this cost they are the quicker way
MAX_LASSO_STEP = 25  # the same beside sparse coordinate descent; thrice that if one step is all it takes
QUICK_SWEEPS, SLOW_SWEEPS = 10, 60
EXACT_GAIN = 1.5  # steps by descent that one on a matrix is worth
SINGULAR_FACTORS = 2  # that a step takes where the columns outnumber the curved rows
MATRIX_ACCURACY = 1e-4  # of the violations, which sweeps over a matrix cut cheaply
FEW_ROWS = 10  # for each feature; with fewer, minimising on the matrix costs more than forming it
MIN_JOINING = 100  # features
MAX_DENSE_FACTORISED, MAX_SPARSE_FACTORISED = 2000, 1000  # features


@dataclass(frozen=True, eq=False)
class Model:
    """`mass` is Σ d plus a little damping, or infinite where there is no intercept. `moment` is Xᵀd."""

    rows: Rows
    penalty: Penalty
    w: Array
    v: Array
    d: Array
    moment: Array
    mass: float
    tol: float
    damping: Any = 0.0  # a curvature added for each feature
    reach: Reach | None = None  # which only sparse columns need

    def of_columns(self, columns: Array) -> "Model":
        """Return the model of these weights alone. Its rows are still the whole rows."""
        damping = self.damping[columns] if np.ndim(self.damping) else 0.0
        part = replace(self, penalty=self.penalty.of_columns(columns), damping=damping)
        return replace(part, w=self.w[columns], v=self.v[columns], moment=self.moment[columns])

    def times_hessian(self, rows: Rows, d: Array, u: Array) -> Array:
        """Multiply by the Hessian, given rows that include all the curved ones."""
        return self.penalty.l2 * u + rows.gram_dot(d, u) - self.moment * (self.moment @ u / self.mass)


class Step:
    """One Newton solve's way of finding its steps. It may keep what it has computed from one step to the next."""

    is_exact = False  # whether the last step went to the minimum of the problem itself
    is_slow = False  # whether it took many sweeps

    def curvature(self, d: Array) -> Array:
        """The rows' curvatures as the next model should have them."""
        return d

    def __call__(self, model: Model, accuracy: float) -> Array:
        """dw, with the model's violations cut to about `accuracy` of what they were, or better."""
        raise NotImplementedError


class ByFactorising(Step):
    """For few features: form the Hessian, and later mend it only for the rows whose curvature has really changed."""

    def __init__(self, form: Form) -> None:
        self.gram = MendedGram(form)
        self.is_quadratic = form.loss.is_quadratic

    def curvature(self, d: Array) -> Array:
        return self.gram.follow(d)

    def __call__(self, model: Model, accuracy: float) -> Array:
        H = self.gram.matrix()
        self.is_exact = self.is_quadratic and not self.gram.rows.is_rough
        is_dear = model.penalty.is_lasso and not self.is_quadratic and model.rows.n < FEW_ROWS * len(H)
        accuracy = accuracy**2 / 2 if is_dear else MATRIX_ACCURACY
        dw = _minimise(model, H, 0.0 if self.is_exact else accuracy)
        rests_at_kink = not (dw.any() or model.penalty.is_smooth)
        if self.gram.rows.is_rough and not rests_at_kink and not MIN_SIGNAL * (self.gram.noise * dw) @ dw < dw @ H @ dw:
            self.gram.go_exact()
            dw = _minimise(model, self.gram.matrix())
        return dw


class ByConjugateGradients(Step):
    """For many features and an L2 penalty: products with the Hessian, and a factor only once it would pay."""

    def __init__(self, form: Form) -> None:
        self.factors = SampledFactor(form)
        self.equations = Equations()

    def __call__(self, model: Model, accuracy: float) -> Array:
        rows, d, l2 = model.rows.rough, model.d, model.penalty.l2
        curved = int(np.count_nonzero(d))
        if curved < 0.4 * rows.n:
            rows, d = rows.in_memory(rows.take(np.flatnonzero(d))), d[d > 0]
        if self.equations.count > 3 * MIN_PRODUCTS:  # the last sample missed something
            self.factors.size *= 3
            self.equations.count = 0
        diagonal = functools.partial(by_diagonal, rows, d, l2)
        offers = (
            Preconditioner(0, diagonal),
            Preconditioner(self.factors.cost(curved), lambda: self.factors.inverse(model.d) or diagonal()),
        )
        times = functools.partial(model.times_hessian, rows, d)
        cost = rows.entries + (min(curved, rows.p) ** 2 if self.equations.level > 0 else 0)
        return self.equations.solve(times, cost, offers, model.v - l2 * model.w, accuracy)


class ByCoordinates(Step):
    """For many features and an L1 penalty: coordinate descent on the columns that are, or want to be, non-zero.

    Once it needs so many sweeps that those columns' Gram matrix would cost less, that takes over.
    """

    def __init__(self) -> None:
        self.columns: Any = None
        self.sweeps = 0  # that the last descent needed

    def __call__(self, model: Model, accuracy: float) -> Array:
        from robustsep.solvers.newton.sparse_lasso import Columns

        self.columns = self.columns or Columns(model.rows)
        w = model.w
        excess = np.where(w == 0, abs(model.v) - model.penalty.norm_weight, np.inf)
        wanted = np.flatnonzero(excess > 0)
        most = max(2 * int(np.count_nonzero(w)), 1000)
        if len(wanted) > most:
            wanted = wanted[least(-excess[wanted], most)]
        if not len(wanted):
            return np.zeros(len(w))
        if self.sweeps > QUICK_SWEEPS and self._is_matrix_cheaper(model, wanted):
            curved = np.flatnonzero(model.d)
            rows = model.rows.in_memory(model.rows.take(curved)) if len(curved) < len(model.d) / 2 else model.rows
            gram = rows.in_memory(rows.take_columns(wanted)).gram(model.d if rows is model.rows else model.d[curved])
            return np.bincount(wanted, _minimise(model.of_columns(wanted), gram), len(w))
        end, self.sweeps = self.columns.descend(model, wanted, accuracy, self.sweeps)
        self.is_slow = self.sweeps > SLOW_SWEEPS
        return end - w

    def _is_matrix_cheaper(self, model: Model, wanted: Array) -> bool:
        entries, n = self.columns.entries_in(wanted), model.rows.n
        gram = np.count_nonzero(model.d) * (entries / n) ** 2 / 1.5
        is_regular = len(wanted) < np.count_nonzero(model.d) or model.penalty.l2
        factors = (1 if is_regular else SINGULAR_FACTORS) * factor_cost(len(wanted))
        sweeps = (2 * model.rows.entries + gram + factors) / (entries + PRODUCT_OVERHEAD)
        return bool(len(wanted) <= MAX_FACTORISED and sweeps < EXACT_GAIN * self.sweeps)


class ByProximalGradient(Step):
    """For many features and any penalty: first-order steps on the columns that are free, or want to be."""

    def __call__(self, model: Model, accuracy: float) -> Array:
        columns = _columns_in_play(model)
        if not len(columns):
            return np.zeros(len(model.w))
        rows = model.rows.in_memory(model.rows.take_columns(columns))
        part = model.of_columns(columns)
        if len(columns) <= MAX_FACTORISED_IN_PLAY:
            return np.bincount(columns, _minimise(part, rows.gram(model.d)), len(model.w))
        diagonal = part.penalty.l2 + rows.gram_diagonal(model.d)
        steps = ProximalGradient(functools.partial(part.times_hessian, rows, model.d), diagonal, part.penalty)
        w, descent = part.w.copy(), part.v - part.penalty.l2 * part.w
        steps(w, descent, MAX_PRODUCTS, accuracy * steps(w, descent, 1, 0.0))
        return np.bincount(columns, w - part.w, len(model.w))


def step_for(form: Form) -> Step:
    """Choose how Newton's method finds its steps."""
    rows, penalty = form.rows, form.penalty
    if not penalty.is_lasso:
        return ByFactorising(form) if rows.p <= MAX_FACTORISED_IN_PLAY else ByProximalGradient()
    if penalty.norm_weight:
        passes = (rows.gram_cost(rows.n) + factor_cost(rows.p)) / (rows.entries + PRODUCT_OVERHEAD)
        is_wide = rows.p > MAX_SPARSE_FACTORISED or passes > MAX_LASSO_STEP * (3 if form.loss.is_quadratic else 1)
        return ByCoordinates() if rows.is_sparse and is_wide and may_compile(rows) else ByFactorising(form)
    is_dear = rows.gram_cost(rows.n) + factor_cost(rows.p) > MAX_EXACT_STEP * (rows.entries + PRODUCT_OVERHEAD)
    if not rows.is_local or has_lasting_gram(form):  # products go over a cluster, or one matrix serves many solves
        is_dear = rows.p > (MAX_SPARSE_FACTORISED if rows.is_sparse else MAX_DENSE_FACTORISED)
    return ByConjugateGradients(form) if penalty.l2 and is_dear else ByFactorising(form)


def _columns_in_play(model: Model) -> Array:
    """Return the features at no kink or bound, and those that press hardest to leave one. They can about double."""
    penalty, w = model.penalty, model.w
    is_free = penalty.face(w).is_free
    pressure = np.where(is_free, 0, abs(model.v - penalty.nearest_subgradient(model.v, w)))
    pressure = -penalty.common_steps(-pressure)  # a group joins as one
    most = min(max(int(np.count_nonzero(is_free)), MIN_JOINING), len(w))
    return np.flatnonzero(is_free | (pressure > 0) & (pressure >= np.partition(pressure, -most)[-most]))


def _minimise(model: Model, H: Array, accuracy: float = MATRIX_ACCURACY) -> Array:
    """Return dw, given the Gram matrix H, which it overwrites."""
    raw_diagonal = H.diagonal().copy()
    if model.mass < np.inf:
        H -= model.moment[:, None] * (model.moment / model.mass)
    H.flat[:: len(H) + 1] += model.penalty.l2 + model.damping + 1e-14 * raw_diagonal
    descent = model.v - model.penalty.l2 * model.w
    if not model.penalty.is_smooth:
        rank = None
        if not may_compile(model.rows):
            rank = 2 * len(H) if model.penalty.l2 else int(np.count_nonzero(model.d))
        enough = model.penalty.norm_weight * max(model.tol / 4, 1e-13)
        return minimise_on_matrix(H, descent, model.w, model.penalty, accuracy, enough, rank) - model.w
    solve = model.rows.factorise(H)
    return solve(descent) if solve else np.zeros_like(descent)
