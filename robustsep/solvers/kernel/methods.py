"""Which native method takes which kernel problem. The choice rests on structure and size alone."""

import math
from collections.abc import Callable, Iterator

from formulations.errors import number, unknown
from formulations.kernel_structure import KernelRisk
from formulations.record import Problem
from robustsep.certificates.kernel import MOST_BALLS
from robustsep.certificates.point import Point
from robustsep.solvers.kernel.factored import (
    LEAST_BLOCK,
    propose_by_factors,
    propose_equal_rows,
    propose_whole,
)
from robustsep.solvers.run import Run, Solver

CACHE_MB = 512
MOST_SMALL = 500  # rows; up to here K is factorised whole, and nothing is compiled
MOST_LINEAR_FEATURES = 500
BYTES_PER_FACTOR_ENTRY = 64  # the peak while a block is factorised and solved


def cache_bytes(run: Run) -> float:
    for name in run.options:
        if name != "cache_mb":
            raise unknown("solver option", name, ["cache_mb"])
    return 2**20 * number("cache_mb", run.options.get("cache_mb", CACHE_MB), above=0)


def _is_small(problem: Problem) -> bool:
    is_linear = problem.structure.gram.kernel.name == "linear"  # then X is the factor
    return problem.data.p <= MOST_LINEAR_FEATURES and is_linear or problem.data.n <= MOST_SMALL


def _blocks(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.kernel.blocks import propose_by_blocks

    return propose_by_blocks(problem, run, cache_bytes(run))


def _factors(problem: Problem, run: Run) -> Iterator[Point]:
    most_rows = max(LEAST_BLOCK, math.isqrt(int(cache_bytes(run) / BYTES_PER_FACTOR_ENTRY)))
    if _is_small(problem) or problem.data.n <= LEAST_BLOCK:
        yield from propose_whole(problem, run)
    else:
        yield from propose_by_factors(problem, run, most_rows)


def _suits_precise(problem: Problem) -> bool:
    return problem.data.n**2 <= MOST_BALLS


def _refined(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.kernel.precise import propose_refined

    return propose_refined(problem, run)


def _precise(problem: Problem, run: Run) -> Iterator[Point]:
    from robustsep.solvers.kernel.precise import propose_precisely

    return propose_precisely(problem, run)


def _solver(method: str, suits: Callable[[Problem], bool], propose: Callable[..., Iterator[Point]]) -> Solver:
    return Solver(
        method, lambda problem: isinstance(problem.structure, KernelRisk) and suits(problem), propose
    )


SOLVERS = (
    _solver("equal rows", lambda problem: problem.structure.is_hard, propose_equal_rows),
    _solver("block ascent", lambda problem: not _is_small(problem), _blocks),
    _solver("interior point", lambda problem: True, _factors),
    _solver("interior point, refined exactly", _suits_precise, _refined),
    _solver(
        "interior point in many digits",
        lambda problem: _suits_precise(problem) and problem.structure.gram.kernel.is_formula,
        _precise,
    ),
)
