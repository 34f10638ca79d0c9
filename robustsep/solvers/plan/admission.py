"""Which problems are solved on rows that Dask holds. The rest are refused before any work is done."""

from dataclasses import replace

from robustsep.atoms.penalties.elastic_net import L2
from robustsep.data.remote import needs_memory
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import Risk
from robustsep.operators.rows import TEACHING_SIZE, rows_of
from robustsep.solvers.forms.posing import form_of, is_linear
from robustsep.solvers.reductions.rows import is_short


def require_supported(problem: Problem, solver: str) -> None:
    if not problem.data.is_remote:
        return
    name, shape = problem.formulation.name, problem.structure
    if not is_linear(problem):
        raise needs_memory(name)
    if isinstance(shape, Risk) and shape.penalty != L2:
        raise needs_memory(f"{name} without the l2 penalty")
    if solver not in ("auto", "native"):
        raise needs_memory(f"The solver {solver}")


def admitted(problem: Problem, solver: str, exact: bool) -> Problem:
    """The problem, with its rows fetched if they are few and would all be in the working set anyway."""
    require_supported(problem, solver)
    if not problem.data.is_remote:
        return problem
    rows, form = rows_of(problem.data.X), form_of(problem)
    if exact or rows.can_be_whole and (is_short(form) or rows.entries <= TEACHING_SIZE):
        return replace(problem, data=problem.data._replace(X=rows.whole().X))
    return problem
