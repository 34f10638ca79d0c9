"""Solve the problems that make up one model, side by side where each alone would leave cores idle."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from robustsep.api.solution import Solution
from robustsep.api.solving import solve
from robustsep.modelling.formulation import Formulation
from robustsep.operators.threads import parallel_map, using_threads
from robustsep.results.schemes import Part
from robustsep.results.splitting import rows_of_params
from robustsep.solvers.plan.kernel import MAX_MIDDLING, MAX_SMALL, part_of_job

AT_ONCE = 16  # parts, each of which holds a copy of its rows


def solved_parts(
    formulation: Formulation, parts: Iterable[Part], params: Mapping[str, Any], n: int
) -> Iterator[tuple[Part, Solution]]:
    """Each part of data with n rows, in order, with its solution."""

    params = formulation.without_unused(params)

    def solved(part: Part, **options: Any) -> Solution:
        with part_of_job(n):
            return solve(formulation, part.data, **options, **rows_of_params(params, formulation.per_row, part.rows, n))

    def suits_one_thread(part: Part) -> bool:
        """Smaller problems, and the linear ones, spend their time in Python, where threads only take turns."""
        has_kernel = params.get("kernel", "linear") != "linear" and params["solver"] in ("auto", "native")
        return has_kernel and MAX_SMALL < part.data.n <= MAX_MIDDLING

    for is_shared, run in itertools.groupby(parts, suits_one_thread):
        while batch := list(itertools.islice(run, AT_ONCE if is_shared else 1)):
            if len(batch) == 1:
                yield batch[0], solved(batch[0])
                continue
            with using_threads():
                solutions = parallel_map(lambda part: solved(part, threads=1, progress=False), batch)
            yield from zip(batch, solutions)
