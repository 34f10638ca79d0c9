"""Of the methods that can take a problem, which "auto" tries, and how long it waits for each."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from robustsep.atoms.penalties.elastic_net import L2
from robustsep.operators.factor import factor_cost
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.forms.posing import AnyForm
from robustsep.solvers.interior_point.by_rows import can_solve_by_rows
from robustsep.solvers.newton.class_steps import MAX_FACTORISED
from robustsep.solvers.newton.steps import MAX_SPARSE_FACTORISED
from robustsep.solvers.plan import scope
from robustsep.solvers.plan.scope import MAX_UNKNOWNS, class_unknowns
from robustsep.solvers.reductions.columns import favours_zeros
from robustsep.solvers.reductions.continuation import way_back
from robustsep.solvers.reductions.row_space import is_rotatable

MANY_ROWS, MANY_FEATURES = 200, 400
MAX_ENVELOPED = 20_000  # features, for each of which the interior point has two more rows
FEW_ROWS_PER_FEATURE, CORNERED_ROWS_PER_FEATURE = 3, 20
MAX_PROXIMAL_STEPS, MAX_TALLNESS = 40, 6
FEW_FEATURES = 300  # up to which the interior point costs about as much as those steps
MAX_SPARSE_CORNERED, MAX_DENSE_CORNERED = 1500, 2500  # the same where few rows are curved
MAX_PDHG_STEPS = 300_000
PATIENCE = 1000  # passes of coordinate descent, where no other method is likely to be quicker
MIN_PASSES = 50  # that coordinate descent needs to have a chance
HEAD_START = 15  # of Newton's steps, whose time dense descent may take
MIN_DENSE_PASSES, STIFFNESS_PER_PASS = 5, 10
FIRST_PASSES, PASSES_PER_STIFFNESS = 6, 10  # of dense descent on a hinge
INDEPENDENT_ROWS_PER_FEATURE = 1.5
TALL_ROWS_PER_FEATURE, TALL_ROWS_IF_SET_ASIDE = 2.3, 5
MILD = 0.5  # stiffness × curvature, up to which a few epochs settle any number of rows
MIN_FILLED = 0.1  # the share of its entries that a matrix must store to count as dense
MAX_SLIGHT_UNKNOWNS, MAX_SLIGHT_WORK = 400, 130_000
INTERIOR_ITERATIONS, PRODUCTS_PER_STEP, MIN_CLASS_STEPS = 25, 10, 200
PASSES_WHEN_FILLED = 500  # after these, conjugate gradients finish sooner

LOOSE_TOL = 1e-4  # at 1e-6 the small problems' own methods are as quick as the others

_is_hurried = ContextVar("is_hurried", default=False)


@contextmanager
def on_folds(tol: object) -> Iterator[None]:
    """For answers that are only scored. With a loose tol and an L2 penalty, small ones are then solved no further."""
    token = _is_hurried.set(isinstance(tol, float) and tol >= LOOSE_TOL)
    try:
        yield
    finally:
        _is_hurried.reset(token)


def is_small(form: AnyForm) -> bool:
    """Whether it is a problem for teaching, which loads nothing compiled and is finished to rounding level."""
    if _is_hurried.get() and isinstance(form, Form) and scope.descent(form):
        return False
    return form.rows.entries <= TEACHING_SIZE


def is_broad(form: Form) -> bool:
    """Whether a system with one unknown for each row, or for each feature, is dear beside a product with X."""
    rows = form.rows
    return rows.is_local and min(rows.n, rows.p) > (MAX_SPARSE_FACTORISED if rows.is_sparse else MAX_UNKNOWNS / 2)


def is_broad_and_sparse(form: Form) -> bool:
    return form.rows.is_sparse and is_broad(form)


def continuation(form: Form) -> bool:
    """Wide sparse rows are nearly orthogonal, so few epochs part them."""
    return (
        is_broad_and_sparse(form)
        or form.rows.is_sparse
        and form.rows.is_local
        and MANY_ROWS < form.rows.n < form.rows.p
    )


def descent(form: Form) -> bool:
    """On a smooth loss Newton's method is quicker, if it can factorise or the rows far outnumber the features."""
    rows = form.rows
    if not rows.is_sparse or is_small(form):
        return False
    if not form.loss.is_smooth:
        return True
    if rows.p <= MAX_SPARSE_FACTORISED:
        return False
    least_bend = 4 if form.loss.pieces.is_entropic else form.loss.pieces.q  # of the conjugate
    rows_per_feature = TALL_ROWS_IF_SET_ASIDE if form.loss.has_flat_piece else TALL_ROWS_PER_FEATURE
    return rows.n < rows_per_feature * rows.p or form.stiffness < MILD * least_bend


def dense_descent(form: Form) -> bool:
    """Its passes grow with the stiffness, unless the rows are independent. Newton's steps are few on a smooth loss."""
    if is_small(form) or not scope.descent(form) or form.rows.is_sparse:
        return False
    if may_be_independent(form):
        return True
    return not form.loss.is_smooth and FIRST_PASSES + PASSES_PER_STIFFNESS * form.stiffness <= affordable_passes(form)


def may_be_independent(form: Form) -> bool:
    """Whether the rows are so few that a plane can give each about the score that it wants."""
    return form.rows.n < INDEPENDENT_ROWS_PER_FEATURE * form.rows.p


def affordable_passes(form: Form) -> float:
    """Another method takes over: soon where it can factorise, and late where the loss lets rows be set aside."""
    rows = form.rows
    if not rows.is_sparse:  # about the time of that method, which grows with the size of its system
        return min(rows.n, rows.p) / (3 if form.loss.has_flat_piece and not row_space(form) else 10)
    if rows.p <= MAX_SPARSE_FACTORISED:
        return 20
    if form.loss.is_smooth and not form.loss.has_flat_piece:
        return 40
    if may_be_independent(form):
        return PATIENCE
    return 60 * max(1, 10 * rows.p / rows.n)  # Newton's steps are fewer on tall data


def descent_probe(form: Form) -> bool:
    """Soft margins show soonest whether wide sparse classes overlap, in the 1-norm too."""
    return form.is_hard and form.has_unit_ball and is_broad_and_sparse(form)


def separation_probe(form: Form) -> bool:
    """With no penalty, any plane that separates is optimal, and a soft margin finds one soonest."""
    return form.penalty.is_absent and is_broad_and_sparse(form) and way_back(form) is not None


def overlap_probe(form: Form) -> bool:
    """The interior point needs many steps to reach a distance of 0, and with this many features each is dear."""
    rows = form.rows
    return form.is_hard and rows.is_local and MANY_FEATURES < rows.p <= min(rows.n / 2, MAX_UNKNOWNS)


def pdhg(form: Form) -> bool:
    rows = form.rows
    is_very_wide = rows.is_sparse and rows.p > MAX_ENVELOPED and not is_small(form) and favours_zeros(form)
    if not (is_broad(form) or is_very_wide or not form.penalty.is_lasso and rows.p > MAX_UNKNOWNS):
        return False
    if form.penalty == L2 and scope.newton(form) and rows.p < 2 * rows.n:
        return False  # Newton's method is several times as quick, unless the data is wide
    if not (rows.is_sparse or form.penalty.l2) and min(rows.n, rows.p) <= MAX_UNKNOWNS and form.penalty.is_lasso:
        return False  # a linear programme takes so many steps that dense products cost as much as factorising
    return form.sets is not None or not form.loss.is_smooth and (rows.is_sparse or bool(form.penalty.norm_weight))


def affordable_steps(form: Form) -> float:
    """If the interior point can take over, as many primal-dual steps as take about the time that it needs."""
    rows = form.rows
    unknowns = min(rows.n, rows.p) if form.penalty.is_lasso else rows.p
    if unknowns > MAX_UNKNOWNS:
        return MAX_PDHG_STEPS
    return 1000 + unknowns**2 // 100 + rows.p // 10 if rows.is_sparse else 2 * unknowns


def newton(form: Form) -> bool:
    rows = form.rows
    is_tiny = rows.n <= min(rows.p, 300 if form.loss.is_smooth else 600) and is_rotatable(form)  # in its row space
    if is_tiny and (form.penalty.is_absent or not row_space(form)):
        return False
    if is_small(form) and rows.p > MANY_FEATURES and not form.penalty.is_lasso:
        return True  # the interior point would have an unknown for every feature
    if form.loss.is_smooth:
        return form.penalty == L2 or favours_zeros(form) or not is_small(form)
    if not rows.is_sparse and rows.p > 2 * rows.n and can_solve_by_rows(form):
        return False  # the interior point's system is the smaller
    if not rows.is_sparse and form.penalty.norm_weight and MANY_FEATURES < rows.p <= MAX_UNKNOWNS / 2:
        return False  # each of Newton's many steps would solve a large lasso
    return not is_small(form)


def row_space(form: Form) -> bool:
    """Whether Newton's steps repay the Gram matrix of the rows, which makes them shorter."""
    rows = form.rows
    if form.penalty.is_absent:
        return rows.p > rows.n
    is_wide = rows.is_local and not rows.is_sparse and 2 * rows.n <= rows.p and rows.n <= MAX_UNKNOWNS / 2
    return is_wide and form.loss.is_smooth and is_rotatable(form) and not is_small(form)


def affordable_newton_steps(form: Form) -> float:
    """Many proximal steps mean nearly dependent columns, or rows that reach the margin a few at a time.

    The interior point takes both in its stride.
    """
    if not form.loss.is_smooth or form.penalty.is_smooth:
        return math.inf
    is_cornered = form.loss.has_flat_piece and form.penalty.is_lasso and not form.penalty.l2 and form.rows.is_local
    most = MAX_SPARSE_CORNERED if form.rows.is_sparse else MAX_DENSE_CORNERED
    if is_cornered and form.rows.p <= most:  # Newton's matrix has about as many rows as features, not all
        tallness = 1 if is_small(form) else form.rows.n / form.rows.p - 1
        return MAX_PROXIMAL_STEPS * min(max(tallness, 1), MAX_TALLNESS)
    return MAX_PROXIMAL_STEPS if form.rows.p <= FEW_FEATURES else math.inf


def homotopy(form: Form) -> bool:
    """With few rows for each feature a weak L1 penalty may nearly separate or fit them, and first steps overshoot."""
    rows_per_feature = 1 if form.loss.is_regression else FEW_ROWS_PER_FEATURE
    if form.loss.has_margin and not is_small(form):  # rows reach it a few at a time
        rows_per_feature = CORNERED_ROWS_PER_FEATURE
    return form.loss.is_smooth and favours_zeros(form) and form.rows.n < rows_per_feature * form.rows.p


def is_slight(form: ClassForm) -> bool:
    """Whether steps that see every row and pair of classes cost so little that the fewest steps are the soonest."""
    unknowns = class_unknowns(form)
    work = form.rows.n * (unknowns + form.classes**2)
    return is_small(form) and unknowns <= MAX_SLIGHT_UNKNOWNS and work <= MAX_SLIGHT_WORK


def has_interior_point_left(form: ClassForm) -> bool:
    return scope.class_interior_point(form) and not is_slight(form)


def affordable_class_steps(form: ClassForm) -> float:
    """Return how many of Newton's steps take about as long as the interior point, whose own do not grow with C."""
    rows, pairs = form.rows, form.classes * (form.classes - 1) / 2
    iteration = pairs * rows.gram_cost(rows.n) + factor_cost(class_unknowns(form))
    return max(INTERIOR_ITERATIONS * iteration / (PRODUCTS_PER_STEP * rows.entries), MIN_CLASS_STEPS)


def is_filled(form: ClassForm) -> bool:
    return form.rows.entries > MIN_FILLED * form.rows.n * form.rows.p


def has_many_unknowns(form: ClassForm) -> bool:
    """Whether it is beyond both teaching and Newton's factorisations."""
    return not is_small(form) and class_unknowns(form) > MAX_FACTORISED


def class_descent(form: ClassForm) -> bool:
    if is_small(form) or form.loss.is_smooth and not form.rows.is_sparse:  # there Newton's steps are matrix products
        return False
    if form.penalty.norm_weight:
        return has_many_unknowns(form)
    passes = affordable_class_passes(form)
    if form.rows.is_sparse or passes >= MIN_PASSES:
        return passes >= MIN_PASSES
    stiffness = form.rows.gram_diagonal(form.cost).sum() / form.rows.n  # unless the classes part, passes grow with it
    return passes >= max(MIN_DENSE_PASSES, stiffness / STIFFNESS_PER_PASS)


def affordable_class_passes(form: ClassForm) -> float:
    """Return how many passes of coordinate descent are worth trying, given how long Newton's method would take."""
    unknowns = class_unknowns(form)
    n, p, K = form.rows.n, form.rows.p, form.classes
    if not (form.rows.is_sparse or form.penalty.norm_weight):
        newton_step = 1e6 + n * K * (12 + p / 10) + K * min(n, p) ** 3 / 140  # both in nanoseconds
        return HEAD_START * newton_step / (n * (0.6 * p + 15 * K + 60))
    if unknowns > MAX_FACTORISED:
        return PASSES_WHEN_FILLED if is_filled(form) and not form.penalty.norm_weight else math.inf
    return unknowns**3 / (3 * form.classes * (form.rows.entries + 20 * form.rows.n))
