"""Which native method takes which kernel problem. The choice rests on structure and size alone."""

from collections.abc import Iterator

from formulations.kernel_structure import KernelRisk
from formulations.record import Problem
from robustsep.certificates.point import Point
from robustsep.solvers.kernel.factored import propose_on
from robustsep.solvers.run import Run, Solver


def _factored(problem: Problem, run: Run) -> Iterator[Point]:
    return propose_on(problem.structure.gram.features(), problem, run)


SOLVERS = (Solver("interior point", lambda problem: isinstance(problem.structure, KernelRisk), _factored),)
