"""Which problems each method can take at all. `method=` is held to this, and "auto" chooses within it."""

from robustsep.atoms.penalties.elastic_net import L2
from robustsep.operators.rows import may_compile
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.reductions.columns import favours_zeros
from robustsep.solvers.reductions.continuation import way_back
from robustsep.solvers.reductions.row_space import is_rotatable

MAX_UNKNOWNS = 5000  # of a dense system
MAX_MOVED_FEATURES = 2000
MAX_UNPACKED = 10**7  # entries of a sparse matrix that lopsided boxes would fill
MAX_PRECISE_FEATURES, MAX_PRECISE_ENTRIES = 130, 1_000_000


def anything(form: object) -> bool:
    return True


def descent(form: Form) -> bool:
    return form.rows.is_local and form.penalty == L2 and not form.hulls and form.sets is None


def descent_to_hard_margin(form: Form) -> bool:
    return form.rows.is_local and form.is_hard and form.penalty == L2


def descent_through_soft_margins(form: Form) -> bool:
    return form.rows.is_local and form.penalty == L2 and way_back(form) is not None


def class_descent(form: ClassForm) -> bool:
    return form.penalty.is_rotation_invariant


def class_interior_point(form: ClassForm) -> bool:
    return not form.loss.is_smooth and form.penalty == L2 and class_unknowns(form) <= MAX_UNKNOWNS / 2


def class_unknowns(form: ClassForm) -> int:
    rows = form.rows
    return form.classes * (rows.p if rows.is_sparse else min(rows.p, rows.n))


def pdhg(form: Form) -> bool:
    """With no penalty the dual has equalities, which first-order steps do not meet closely enough."""
    if not form.rows.is_local or form.penalty.is_zero:
        return False
    sets = form.sets
    if sets is None:
        return True
    return form.penalty.is_lasso and sets.norm is not None and sets.centres is None and not sets.varies_by_cell


def class_lasso(form: ClassForm) -> bool:
    """Dense features are too correlated for its coordinate descent."""
    return form.loss.is_smooth and favours_zeros(form) and form.rows.is_sparse and may_compile(form.rows)


def class_pdhg(form: ClassForm) -> bool:
    return not form.loss.is_smooth and favours_zeros(form)


def newton(form: Form) -> bool:
    """The loss or the penalty must give the problem some curvature."""
    if form.hulls or form.sets is not None:
        return False
    if form.penalty.is_absent:
        return form.loss.is_smooth and min(form.rows.n, form.rows.p) <= MAX_UNKNOWNS
    return form.loss.is_smooth or bool(form.penalty.l2)


def newton_on_moved_rows(form: Form) -> bool:
    has_own_ellipsoids = form.sets is not None and form.sets.norm == 2 and form.sets.varies_by_cell
    return has_own_ellipsoids and form.penalty == L2 and form.rows.is_local and form.rows.p <= MAX_MOVED_FEATURES


def interior_point(form: Form) -> bool:
    sets, rows = form.sets, form.rows
    if sets is not None and sets.varies_by_cell and sets.norm != 1:
        return False  # each row would need variables of its own
    if sets is not None and sets.centres is not None and rows.is_sparse and rows.n * rows.p > MAX_UNPACKED:
        return False
    if favours_zeros(form) and not form.is_hard:
        return True  # its answer may need few features
    return rows.p <= MAX_UNKNOWNS or rows.n <= MAX_UNKNOWNS and (favours_zeros(form) or is_rotatable(form))


def many_digits(form: Form) -> bool:
    is_small = form.rows.p <= MAX_PRECISE_FEATURES and form.rows.n * form.rows.p <= MAX_PRECISE_ENTRIES
    return is_small and form.sets is None and form.penalty.is_separable and not form.loss.pieces.is_entropic
