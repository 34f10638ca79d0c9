"""Which native method takes which linear problem. The choice rests on structure and size alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from robustsep.atoms.penalties.elastic_net import L2
from robustsep.checker.point import Point
from robustsep.operators.rows import TEACHING_SIZE
from robustsep.solvers.forms.linear import Form, form_of, is_linear
from robustsep.solvers.forms.linear_answers import units_of
from robustsep.solvers.interior_point.by_rows import can_solve_by_rows
from robustsep.solvers.plan import proposals
from robustsep.solvers.plan.proposals import MAX_DENSE_FACTORISED, MAX_SPARSE_FACTORISED, MAX_UNKNOWNS
from robustsep.solvers.reductions.columns import favours_zeros, is_rotatable
from robustsep.solvers.reductions.continuation import way_back
from robustsep.solvers.run import Solver

MIN_PROBED = 400  # features
MAX_ENVELOPED = 20_000  # features, for each of which the interior point has two more rows
MAX_PRECISE_FEATURES, MAX_PRECISE_ENTRIES = 130, 1_000_000


def _has_a_cone_for_every_row(form: Form) -> bool:
    return form.sets is not None and form.sets.norm != 1 and form.sets.varies_by_cell


def _suits_quadratic_steps(form: Form) -> bool:
    is_narrow = form.rows.is_local and form.rows.p <= MAX_DENSE_FACTORISED
    return (
        _has_a_cone_for_every_row(form)
        and form.sets is not None
        and form.sets.norm == 2
        and form.penalty == L2
        and is_narrow
    )


def _suits_interior_point(form: Form) -> bool:
    sets, rows = form.sets, form.rows
    if _has_a_cone_for_every_row(form):
        return False
    if sets is not None and sets.centres is not None and rows.is_sparse and rows.n * rows.p > 10**7:
        return False
    if favours_zeros(form) and not form.is_hard:
        return True  # its answer may need few features
    return rows.p <= MAX_UNKNOWNS or rows.n <= MAX_UNKNOWNS and (favours_zeros(form) or is_rotatable(form))


def _is_broad(form: Form) -> bool:
    """Whether a system with one unknown for each row, or for each feature, is dear beside a product with X."""
    rows = form.rows
    return rows.is_local and min(rows.n, rows.p) > (MAX_SPARSE_FACTORISED if rows.is_sparse else MAX_UNKNOWNS / 2)


def _is_very_wide(form: Form) -> bool:
    rows = form.rows
    return rows.is_sparse and rows.is_local and rows.p > MAX_ENVELOPED and rows.entries > TEACHING_SIZE


def _is_large_risk(form: Form) -> bool:
    return form.rows.entries > TEACHING_SIZE and not form.hulls and form.sets is None


def _suits_dual_descent(form: Form) -> bool:
    """It needs many epochs on correlated features, where few enough of them let Newton's method factorise."""
    is_wide = form.rows.p > (MAX_SPARSE_FACTORISED if form.loss.is_smooth else 0)
    return _is_large_risk(form) and form.rows.is_sparse and form.penalty == L2 and is_wide and form.rows.is_local


def _suits_stiffening(form: Form) -> bool:
    return form.is_hard and form.rows.is_sparse and _is_broad(form)


def _suits_soft_margins(form: Form) -> bool:
    return form.rows.is_sparse and _is_broad(form) and way_back(form) is not None


def _suits_primal_dual(form: Form) -> bool:
    """A loss with a kink, or even error bars that vary only by row or only by feature."""
    if not (_is_broad(form) or _is_very_wide(form) and favours_zeros(form)) or form.penalty.is_zero:
        return False
    if not (form.rows.is_sparse or form.penalty.l2) and min(form.rows.n, form.rows.p) <= MAX_UNKNOWNS:
        return False  # a linear programme takes so many steps that dense products cost as much as factorising
    if form.sets is None:
        return not form.loss.is_smooth and (form.rows.is_sparse or bool(form.penalty.norm_weight))
    return (
        form.penalty.is_lasso
        and form.sets.norm is not None
        and form.sets.centres is None
        and not form.sets.varies_by_cell
    )


def _suits_overlap(form: Form) -> bool:
    """The interior point needs many steps to reach a distance of 0, and with this many features each is dear."""
    rows = form.rows
    return form.is_hard and rows.is_local and MIN_PROBED < rows.p <= min(rows.n / 2, MAX_UNKNOWNS)


def _suits_newton(form: Form) -> bool:
    if form.rows.n <= min(form.rows.p, 300) and is_rotatable(form):
        return False  # tiny in its row space
    if form.loss.is_smooth:
        is_plain_ridge = form.penalty == L2 and form.sets is None  # needs nothing compiled, so suits any size
        can_factorise = form.rows.p <= MAX_UNKNOWNS or form.rows.n <= MAX_UNKNOWNS
        return is_plain_ridge or _is_large_risk(form) and (not form.penalty.is_absent or can_factorise)
    if not form.rows.is_sparse and form.rows.p > 2 * form.rows.n and can_solve_by_rows(form):
        return False  # the interior point's system is the smaller
    if not form.rows.is_sparse and form.penalty.norm_weight and MIN_PROBED < form.rows.p <= MAX_UNKNOWNS / 2:
        return False  # each of Newton's many steps would solve a large lasso
    return _is_large_risk(form) and bool(form.penalty.l2)


def _suits_precise(form: Form) -> bool:
    is_small = form.rows.p <= MAX_PRECISE_FEATURES and form.rows.n * form.rows.p <= MAX_PRECISE_ENTRIES
    return is_small and form.sets is None and form.penalty.is_separable and not form.loss.pieces.is_entropic


def _solver(method: str, suits: Callable[[Form], bool], propose: Callable[..., Iterator[Point]]) -> Solver:
    return Solver(
        method,
        accepts=lambda problem: is_linear(problem) and suits(form_of(problem)),
        propose=lambda problem, run: propose(problem, form_of(problem), replace(run, units=units_of(problem))),
    )


SOLVERS = (
    _solver("dual coordinate descent", _suits_dual_descent, proposals.by_dual_descent),
    _solver("dual coordinate descent", _suits_stiffening, proposals.by_stiffening),
    _solver("dual coordinate descent", _suits_soft_margins, proposals.by_soft_margins),
    _solver("Newton", _suits_overlap, proposals.by_overlap),
    _solver("primal-dual hybrid gradient", _suits_primal_dual, proposals.by_primal_dual),
    _solver("Newton", _suits_newton, proposals.by_newton),
    _solver("sequential quadratic programming", _suits_quadratic_steps, proposals.by_quadratic_steps),
    _solver("interior point", _suits_interior_point, proposals.by_interior_point),
    _solver("interior point in many digits", _suits_precise, proposals.in_many_digits),
)
