"""Solve Newton's equations for many classes: by a factor, or by conjugate gradients with the preconditioner that pays.

All costs are in the units of `Rows.gram_cost`.
"""

import numpy as np

from robustsep.data.arrays import Array
from robustsep.operators.factor import factor_cost
from robustsep.operators.krylov import Operator, conjugate_gradients
from robustsep.solvers.newton.class_blocks import MAX_IN_BLOCK, block_sizes, blocks_cost
from robustsep.solvers.newton.class_hessian import FEW_FEATURES, Curvature
from robustsep.solvers.newton.equations import PRODUCT_OVERHEAD, Equations, Preconditioner

MAX_FACTORISED = 3000  # unknowns
MAX_IN_BLOCKS = 10**8  # entries of all the classes' factors
ROWS_PER_UNKNOWN, MIN_SAMPLED = 3, 700  # in the sample that a preconditioner is made from
MILD = 300  # a stiffness at which the diagonal is preconditioner enough
WEAKER = 2  # the diagonal's solutions are worse at the same accuracy, so Newton's method takes more steps
FEW_PRODUCTS = 5  # a factor that costs no more is made anew at each step
FRESH_PRODUCTS = 3  # that a sample's new factor needs at most
SMOOTH_ACCURACY, ACCURACY, MAX_ITERATIONS = 0.3, 0.1, 500  # of conjugate gradients


class ClassEquations:
    """What one step's equations have shown about the next one's."""

    def __init__(self) -> None:
        self.equations = Equations()
        self.sampled: Operator | None = None  # a sample's factor, for as long as it is as good as a new one
        self.is_mild = True  # so far
        self.products = {"diagonal": 0.0, "blocks": 0.0}  # that each preconditioner has lately needed

    def solve(self, H: Curvature, g: Array) -> Array:
        """Return about H⁻¹g."""
        form = H.design.form
        whole, is_exact = _whole(H)
        is_cheap = whole and whole.cost <= FEW_PRODUCTS * (H.product_cost + PRODUCT_OVERHEAD)
        is_abrupt = not form.loss.is_smooth or form.penalty.norm_weight
        if whole and is_cheap and (is_exact or is_abrupt):
            return _solved_by(H, whole, is_exact, g)
        if is_abrupt:
            return self._afresh(H, whole, is_exact, g)
        self.is_mild = self.is_mild and not H.design.rows.is_sparse and H.stiffness < MILD
        if self.is_mild:
            return _solved_by(H, _diagonal(H), False, g)
        if whole and is_cheap:
            inverse = self.sampled or whole.make()
            x, count = conjugate_gradients(H.times, inverse, g, ACCURACY, MAX_ITERATIONS)
            self.sampled = inverse if count <= FRESH_PRODUCTS else None
            return x
        return self.equations.solve(H.times, H.product_cost, _ladder(H, whole), g, SMOOTH_ACCURACY)

    def _afresh(self, H: Curvature, whole: Preconditioner | None, is_exact: bool, g: Array) -> Array:
        """Where H changes abruptly at each step, no preconditioner lasts. Take the one that has lately cost least."""
        rows, blocks = H.design.rows, _blocks(H)
        product = H.product_cost + PRODUCT_OVERHEAD
        costs = {}
        if whole:
            costs["whole"] = whole.cost + (0 if is_exact else FEW_PRODUCTS * product)
        if blocks:
            iteration = product + (block_sizes(rows, H.rows_per_class) ** 2).sum()
            costs["blocks"] = blocks.cost + max(self.products["blocks"], FEW_PRODUCTS) * iteration
        if H.design.form.rows.is_sparse or not costs:  # dense features are too correlated for it
            costs["diagonal"] = WEAKER * max(self.products["diagonal"], FEW_PRODUCTS) * product
        kind = min(costs, key=costs.__getitem__)
        if whole and kind == "whole":
            return _solved_by(H, whole, is_exact, g)
        preconditioner = blocks if blocks and kind == "blocks" else _diagonal(H)
        x, count = conjugate_gradients(H.times, preconditioner.make(), g, ACCURACY, MAX_ITERATIONS)
        self.products[kind] = (self.products[kind] + count) / 2
        return x


def _solved_by(H: Curvature, preconditioner: Preconditioner, is_exact: bool, g: Array) -> Array:
    inverse = preconditioner.make()
    return inverse(g) if is_exact else conjugate_gradients(H.times, inverse, g, ACCURACY, MAX_ITERATIONS)[0]


def _ladder(H: Curvature, whole: Preconditioner | None) -> list[Preconditioner]:
    """Return the preconditioners for a smooth problem, weakest first. Each costs far more than the one before."""
    rows = H.design.rows
    count = min(rows.n, max(ROWS_PER_UNKNOWN * rows.p, MIN_SAMPLED))
    shared = Preconditioner(rows.gram_cost(count) + factor_cost(rows.p), lambda: H.shared(count))
    is_dear_to_apply = rows.is_sparse and len(H.q) * rows.p**2 > 2 * H.product_cost
    better: list[Preconditioner] = []
    for offer in () if is_dear_to_apply else (whole, _blocks(H), shared if rows.p <= MAX_IN_BLOCK else None):
        if offer and (not better or offer.cost < better[0].cost / 2):
            better.insert(0, offer)
    return [_diagonal(H), *better]


def _diagonal(H: Curvature) -> Preconditioner:
    return Preconditioner(H.product_cost, H.by_entry)


def _whole(H: Curvature) -> tuple[Preconditioner | None, bool]:
    """Return a factor of the whole Hessian if its size allows, and whether it is of all the rows or of a sample."""
    (K, p), rows = H.design.shape, H.design.rows
    if K * p > MAX_FACTORISED:
        return None, False
    most = max(ROWS_PER_UNKNOWN * K * p, 4e7 / (K * p) ** 2)
    is_exact = rows.n <= 1.5 * most
    count = rows.n if is_exact else int(most)
    pairs = min(K, H.classes_per_row) * (min(K, H.classes_per_row) - 1) / 2
    if p <= FEW_FEATURES:
        forming = count * p**2 * (1 + min(K**2 / 50, pairs))
    else:
        forming = pairs * rows.gram_cost(count) + 10 * (K * p) ** 2
    make = H.factorised if is_exact else lambda: H.sampled(most).factorised()
    return Preconditioner(forming + factor_cost(K * p), make), is_exact


def _blocks(H: Curvature) -> Preconditioner | None:
    """Return the inverses of the classes' own blocks, if their size allows."""
    rows, most = H.design.rows, max(ROWS_PER_UNKNOWN * H.design.rows.p, MIN_SAMPLED)
    counts = np.minimum(H.rows_per_class, most)
    sizes = block_sizes(rows, counts)
    if sizes.max() > MAX_IN_BLOCK or sizes @ sizes > MAX_IN_BLOCKS:
        return None
    return Preconditioner(blocks_cost(rows, counts), lambda: H.by_class(most))
