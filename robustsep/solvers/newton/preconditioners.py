"""Approximate inverses of Newton's matrix  l2 I + Σ dᵢ (xᵢ − x̄)(xᵢ − x̄)ᵀ,  and what each costs to make."""

import math
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.factor import Factor, factor_cost
from robustsep.operators.krylov import Operator
from robustsep.operators.rows import Rows
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.newton.equations import FEW_PRODUCTS

MAX_FACTORISED = 3000  # unknowns
MIN_MENDED = 30  # features; with fewer, a new Gram matrix costs no more than finding the changes
MIN_ROUGH_GRAM = 100  # features; with fewer, single precision saves less than its copy of X costs
GOLDEN_RATIO = 0.6180339887
SINGLE_ROUNDING = 1e-7
MIN_SIGNAL = 10  # a curvature over its noise
ROWS_PER_FEATURE = 4  # in the first sample


def has_lasting_gram(form: Form) -> bool:
    """Whether the next solve on these rows is likely to find most of their curvatures as this one leaves them."""
    return form.rows.is_shared and form.loss.is_smooth and not form.loss.pieces.is_entropic


class MendedGram:
    """Xᵀ diag(d) X as d changes, brought up to date only for the rows whose d has really changed.

    It is formed in single precision until that is seen to be too coarse. `noise` estimates the error as a diagonal.
    """

    def __init__(self, form: Form) -> None:
        self.is_lasting = has_lasting_gram(form)
        self.exact_rows = form.rows
        self.rows = form.rows if self.is_lasting or form.rows.p < MIN_ROUGH_GRAM else form.rows.rough
        self.noise = np.zeros(form.rows.p)
        self.d: Any = None
        self.change: Any = None

    def go_exact(self) -> None:
        """Form this matrix again, and all later ones, in double precision."""
        self.rows = self.exact_rows
        self.change = None

    def follow(self, d: Array) -> Array:
        """Return the curvatures that the next matrix will have, each within a quarter of d."""
        if self.d is None and self.is_lasting and self.rows.last_gram is not None:
            earlier_d, earlier_gram = self.rows.last_gram
            growth = d.max() / (earlier_d.max() or 1)  # C has changed since
            self.d = growth * earlier_d
            self.gram = growth * earlier_gram
        self.change = None
        if self.d is not None and len(self.gram) >= MIN_MENDED:
            change = d - self.d
            change *= abs(change) > 0.25 * d
            if np.count_nonzero(change) < 0.4 * np.count_nonzero(d):
                self.change = change
                d = self.d + change
        self.d = d
        return d

    def matrix(self) -> Array:
        rounding = SINGLE_ROUNDING * math.sqrt(self.rows.p) * self.rows.is_rough
        if self.change is None:
            self.gram = self.rows.gram(self.d)
            self.noise = rounding * self.gram.diagonal()
        elif self.change.any():
            gained = self.rows.gram(self.change.clip(0, np.inf))
            self.noise += rounding * gained.diagonal()
            gained -= self.rows.gram(-self.change.clip(-np.inf, 0))
            self.gram = np.add(gained, self.gram, out=gained)
        if self.is_lasting:
            self.rows.last_gram = self.d, self.gram
        H = self.gram.copy()
        H.flat[:: len(H) + 1] += self.noise  # so that rounding cannot make it indefinite
        return H


def thinned(bends: Array, count: float, sizes: Array | float = 1.0) -> Array:
    """Keep about `count` rows, each with a chance in proportion to its bend times its size, to stand for the rest.

    `bends` may have a row for each class. The same evenly spread draws serve every time.
    """
    importance = bends * sizes
    level = importance.sum(axis=-1, keepdims=True) / count
    for _ in range(3):  # a row counts once at most, which leaves room for others
        level = np.minimum(importance, level).sum(axis=-1, keepdims=True) / count
    draws = np.arange(bends.shape[-1]) * GOLDEN_RATIO + 0.5
    draws -= np.floor(draws)
    certain = level / sizes  # a row that bends this much is always kept
    return np.where(bends > draws * certain, np.maximum(bends, certain), 0.0)


def by_diagonal(rows: Rows, d: Array, l2: float) -> Operator:
    # If few rows bear the curvature, the full diagonal would spread the eigenvalues that the penalty holds at l2.
    share = 0.3 if d.sum() ** 2 > rows.p * (d @ d) else 0.01
    diagonal = l2 + share * rows.gram_diagonal(d)
    return lambda u: u / diagonal


class SampledFactor:
    """Factorise the matrix of a sample of the rows, with an unknown for each feature or, if fewer, each row."""

    def __init__(self, form: Form) -> None:
        rows = self.rows = form.rows
        self.l2 = form.penalty.l2
        self.has_intercept = form.intercept
        affordable = factor_cost(rows.p) + FEW_PRODUCTS * rows.entries  # fewer rows would save little beside this
        self.size = max(ROWS_PER_FEATURE * rows.p, affordable / rows.gram_cost(1))
        self.gram = MendedGram(form)

    def cost(self, curved: int) -> float:
        """Estimate the cost of `inverse`, given the number of curved rows."""
        rows = self.rows
        if min(curved, rows.p) > MAX_FACTORISED or not rows.is_local:
            return math.inf
        if self._is_wide(curved):
            return rows.gram_cost(curved) * (10 if rows.is_sparse else curved / rows.p) + factor_cost(curved)
        return rows.gram_cost(int(min(curved, self.size))) + factor_cost(rows.p)

    def inverse(self, d: Array) -> Operator | None:
        if self._is_wide(int(np.count_nonzero(d))):
            return self._by_rows(d)
        d = self.gram.follow(d if np.count_nonzero(d) < 1.3 * self.size else thinned(d, self.size))
        factor = self._by_features(d)
        if self.gram.rows.is_rough and (factor is None or (factor.pivots < MIN_SIGNAL * self.gram.noise).any()):
            self.gram.go_exact()
            factor = self._by_features(d)
        return factor

    def _by_features(self, d: Array) -> Factor | None:
        H = self.gram.matrix()
        H.flat[:: len(H) + 1] += self.l2 + 1e-14 * H.diagonal()
        if self.has_intercept:
            moment = self.rows.tdot(d)
            H -= np.outer(moment, moment / d.sum())
        return Factor.from_gram(H, self.gram.rows.is_rough)

    def _is_wide(self, curved: int) -> bool:
        return curved < 0.7 * self.rows.p or self.rows.p > MAX_FACTORISED

    def _by_rows(self, d: Array) -> Operator | None:
        """Use Woodbury's identity. Centring the rows is a projection, which commutes with the identity matrix."""
        curved = np.flatnonzero(d)
        if not len(curved):
            return None
        part = self.rows.in_memory(self.rows.take(curved))
        root = np.sqrt(d[curved])
        unit = root / np.linalg.norm(root) if self.has_intercept else np.zeros(len(root))
        K = part.row_gram() * root
        K *= root[:, None]
        K.flat[:: len(K) + 1] *= 1 + 1e-14
        if self.has_intercept:
            along = K @ unit
            along -= unit * (along @ unit / 2)
            along -= unit * (K.diagonal() - 2 * unit * along).mean() / 2  # nothing is asked along it, so any value does
            K -= np.column_stack([unit, along]) @ np.vstack([along, unit])
        K.flat[:: len(K) + 1] += self.l2
        solve = Factor.from_gram(K)
        if solve is None:
            return None

        def inverse(u: Array) -> Array:
            scores = root * part.dot(u)
            return (u - part.tdot(root * solve(scores - unit * (unit @ scores)))) / self.l2

        return inverse
