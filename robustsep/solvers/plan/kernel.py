"""Which native method takes which kernel problem. The choice rests on structure and size alone."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from robustsep.checker.kernel.bounds import MAX_BALLS
from robustsep.checker.point import Point
from robustsep.data.errors import number
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import FreeMargin, FreeTube, HardTube, KernelRisk
from robustsep.operators.clock import OutOfTime
from robustsep.solvers.forms.posing import form_of
from robustsep.solvers.newton.kernel import propose_by_newton
from robustsep.solvers.reductions.exact_penalty import by_exact_penalty
from robustsep.solvers.reductions.kernel_blocks import MIN_BLOCK, propose_by_dense_blocks
from robustsep.solvers.reductions.kernel_features import compares_hulls, presolved, propose_whole
from robustsep.solvers.reductions.kernel_levels import Method, by_levels
from robustsep.solvers.reductions.linear_kernel import is_linear_svm, propose_on_gram
from robustsep.solvers.run import Run, Solver

CACHE_MB = 512
MAX_SMALL = 500  # rows; up to here K is held whole, and nothing is compiled
MAX_MIDDLING = 2000  # rows; up to here they make a single block
MAX_REFINED = 3000  # rows; the refined answer is checked exactly, at microseconds per kernel value
MAX_ROWS_PER_FEATURE = 2.5  # with more, many rows lie on the margin's wrong side, and SMO takes many steps
SHARING_GAIN = 4  # in that number, where the parts of a job compute one Gram matrix between them
FEW_DIMENSIONS, MAX_DIMENSIONS = 60, 400  # of feature space
MAX_FEATURE_ENTRIES = 2**25
BYTES_PER_BLOCK_ENTRY = 48  # the peak while a dense block is solved

Test = Callable[[Problem], bool]

_job_rows: ContextVar[int] = ContextVar("job_rows", default=0)
_always_compiles: ContextVar[bool] = ContextVar("always_compiles", default=False)


@contextmanager
def part_of_job(rows: int) -> Iterator[None]:
    """A small problem does not repay loading the compiled loops, but the many parts of a large job do."""
    token = _job_rows.set(rows)
    try:
        yield
    finally:
        _job_rows.reset(token)


@contextmanager
def compiling_at_any_size() -> Iterator[None]:
    """For work that has loaded scikit-learn, which takes longer than the compiled loops do, and is often repeated."""
    token = _always_compiles.set(True)
    try:
        yield
    finally:
        _always_compiles.reset(token)


def cache_bytes(run: Run) -> float:
    return 2**20 * number("cache_mb", run.options.get("cache_mb", CACHE_MB), above=0)


def _is_hard_margin(problem: Problem) -> bool:
    return problem.structure.is_hard and not isinstance(problem.structure, HardTube)


def _has_features(problem: Problem, most: int = MAX_DIMENSIONS) -> bool:
    dimension = problem.structure.gram.dimension
    return dimension <= most and dimension * problem.data.n <= MAX_FEATURE_ENTRIES


def _has_few_features(problem: Problem) -> bool:
    """The features of a problem about hulls may cancel, and only their factor can show that."""
    may_cancel = compares_hulls(problem.structure)
    return _has_features(problem, MAX_DIMENSIONS if may_cancel else FEW_DIMENSIONS)


def _suits_newton(problem: Problem) -> bool:
    return problem.data.n <= MAX_SMALL and not (_is_hard_margin(problem) or _has_few_features(problem))


def _suits_smo(problem: Problem) -> bool:
    rows = problem.data.n if _is_hard_margin(problem) else max(problem.data.n, _job_rows.get())
    return rows > MAX_SMALL and not _has_few_features(problem)


def _smo(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.smo.blocks import propose_by_smo

    return propose_by_smo(problem, run, cache_bytes(run))


def _suits_head_start(problem: Problem) -> bool:
    return _always_compiles.get() and _suits_newton(problem)


def _suits_newton_alone(problem: Problem) -> bool:
    return not _always_compiles.get() and _suits_newton(problem)


def _newton_after_smo(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.smo.blocks import head_start

    return propose_by_newton(problem, run, head_start)


def _dense_blocks(problem: Problem, run: Run) -> Iterator[Point]:
    most_rows = max(4 * MIN_BLOCK, math.isqrt(int(cache_bytes(run) / BYTES_PER_BLOCK_ENTRY)))
    return propose_by_dense_blocks(problem, run, most_rows)


def _suits_precise(problem: Problem) -> bool:
    return problem.data.n**2 <= MAX_BALLS


def _refined(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.interior_point.kernel_precise import propose_refined

    return propose_refined(problem, run)


def _precise(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.interior_point.kernel_precise import propose_precisely

    return propose_precisely(problem, run)


def suits_gram(problem: Problem) -> bool:
    """Whether a linear SVM is tried on its Gram matrix first: a small part of a large job, or wide dense data."""
    data = problem.data
    if _job_rows.get() > MAX_SMALL and data.n <= (MAX_SMALL if data.is_sparse else 2 * MAX_SMALL):
        return True
    per_feature = MAX_ROWS_PER_FEATURE * (SHARING_GAIN if _job_rows.get() else 1)
    return MAX_SMALL < data.n <= per_feature * data.p and not form_of(problem).rows.is_sparse


def _on_gram(problem: Problem, run: Run) -> Iterator[Point]:
    return propose_on_gram(problem, run, cache_bytes(run))


def _always(problem: Problem) -> bool:
    return True


def _reduced(propose: Method, problem: Problem, run: Run) -> Iterator[Point]:
    """Run a method for the ordinary problems, through the reduction that this one needs."""
    shape = problem.structure
    if isinstance(shape, HardTube):
        return by_exact_penalty(propose, problem, run)
    if isinstance(shape, FreeTube) or isinstance(shape, FreeMargin) and propose is not propose_whole:
        return by_levels(propose, problem, run)
    return propose(problem, run)


def _step(method: str | None, label: str, takes: Test, suits: Test, propose: Method) -> Solver:
    def accepts(problem: Problem) -> bool:
        return isinstance(problem.structure, KernelRisk) and takes(problem)

    def checked(problem: Problem, run: Run) -> Iterator[Point]:
        cache_bytes(run)  # a wrong size is an error even where no cache is needed
        yield from presolved(problem)
        try:
            yield from _reduced(propose, problem, run)
        except OutOfTime:
            yield Point(np.zeros(problem.data.n))  # a model that takes no time to check

    return Solver(label, accepts, checked, algorithm=method, suits=suits)


def _takes_newton(problem: Problem) -> bool:
    return problem.data.n <= MAX_MIDDLING and not _is_hard_margin(problem)


def _has_more_features(problem: Problem) -> bool:
    """The rows of a ν-SVM, if they are few, give features too. That is the way to a point in both reduced hulls."""
    has_factor = isinstance(problem.structure, FreeMargin) and problem.data.n <= MAX_MIDDLING
    return (has_factor or _has_features(problem)) and not _has_few_features(problem)


def _takes_refinement(problem: Problem) -> bool:
    return type(problem.structure) is KernelRisk and problem.data.n <= MAX_REFINED


def _takes_many_digits(problem: Problem) -> bool:
    return (
        type(problem.structure) is KernelRisk and _suits_precise(problem) and problem.structure.gram.kernel.is_formula
    )


ON_GRAM = Solver("SMO", is_linear_svm, _on_gram, algorithm="smo", suits=suits_gram)
SOLVERS = (
    _step("smo", "SMO", _always, _suits_smo, _smo),
    _step(None, "proximal Newton", _takes_newton, _suits_head_start, _newton_after_smo),
    _step("newton", "proximal Newton", _takes_newton, _suits_newton_alone, propose_by_newton),
    _step("interior_point", "interior point", _has_few_features, _always, propose_whole),
    _step("interior_point", "interior point on blocks", _always, _always, _dense_blocks),
    _step("interior_point", "interior point", _has_more_features, _always, propose_whole),
    _step("interior_point", "interior point, refined exactly", _takes_refinement, _always, _refined),
    _step("interior_point", "interior point in many digits", _takes_many_digits, _always, _precise),
)
