"""What the parts of one job share: whether one kernel matrix for all of them pays, and how they are run."""

import numpy as np

from robustsep.checker.kernel.table import KernelTable
from robustsep.data.dataset import Dataset
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.kernels import Kernel
from robustsep.operators.clock import OutOfTime, until
from robustsep.solvers.plan.kernel import MAX_MIDDLING, MAX_SMALL, cache_bytes, suits_gram
from robustsep.solvers.reductions.linear_kernel import is_linear_svm
from robustsep.solvers.run import Run

MIN_TERMS = 50  # multiplications for a kernel value; with fewer, it is computed as fast as it is fetched
MIN_ENTRIES, MIN_SPARSE_ENTRIES = 500_000, 150_000  # of X, for fits side by side
MAX_ENTRIES = 2**24  # each of those may hold a copy of its rows


def shared_table(first: Problem, data: Dataset, run: Run) -> KernelTable | None:
    """Return the kernel matrix of all the data, if parts like the first gain by it and it fits in the cache.

    `data.y` holds the rows' classes. The table may take half of the time that is left.
    """
    kernel = _kernel_of(first)
    if kernel is None or data.p < MIN_TERMS or 8 * data.n**2 > cache_bytes(run) or run.method not in (None, "smo"):
        return None
    with np.errstate(all="ignore"):
        table = KernelTable(kernel, data.X, data.y)
        if not table.is_accurate:
            return None
        try:
            with until(run.deadline - min(run.seconds_left / 2, 1e9)):
                table.fill()
        except OutOfTime:
            return None
    return table


def suits_one_thread(problem: Problem) -> bool:
    """Whether such parts end sooner side by side. A caller's own code may not be safe on threads."""
    shape = problem.structure
    if shape is None or isinstance(shape, KernelRisk) and not shape.gram.kernel.is_formula:
        return False
    return gains_side_by_side(problem.data, has_kernel=_kernel_of(problem) is not None)


def gains_side_by_side(data: Dataset, has_kernel: bool) -> bool:
    """Whether fits on such data end sooner on a thread each than in turn on all cores.

    Smaller ones spend their time in Python, where threads take turns. Larger ones keep the cores busy alone.
    """
    if data.is_remote or (entries := data.X.nnz if data.is_sparse else data.X.size) > MAX_ENTRIES:
        return False
    if has_kernel:
        return MAX_SMALL < data.n <= MAX_MIDDLING
    return entries >= (MIN_SPARSE_ENTRIES if data.is_sparse else MIN_ENTRIES)


def _kernel_of(problem: Problem) -> Kernel | None:
    """The formula whose values the problem's first method would compute."""
    if isinstance(problem.structure, KernelRisk):
        kernel = problem.structure.gram.kernel
        return kernel if kernel.is_formula else None
    return Kernel("linear") if is_linear_svm(problem) and suits_gram(problem) else None
