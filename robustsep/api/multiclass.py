"""Solve the parts of a problem with many classes, and make one solution of them."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from robustsep.api.reporting import own_params
from robustsep.api.solution import Solution
from robustsep.checker.kernel.table import KernelTable
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing
from robustsep.data.tasks import Task
from robustsep.modelling.formulation import Problem, names_by_row
from robustsep.operators.clock import GRACE
from robustsep.operators.sharing import sharing_rows
from robustsep.operators.threads import parallel_stream, thread_count, using_threads
from robustsep.results.decomposition import Decomposition
from robustsep.results.ensembles import joined, with_vectors_from, without_vectors
from robustsep.results.history import Step
from robustsep.results.parts import PartAnswer, multipliers_by_class, without_plane
from robustsep.results.schemes import Part, combined
from robustsep.results.withheld import withholding
from robustsep.solvers.plan.kernel import part_of_job
from robustsep.solvers.plan.sharing import shared_table, suits_one_thread
from robustsep.solvers.run import History, Run

SolveOne = Callable[[Problem, Run, Solution | None], Solution]  # its last argument is an answer to start from
MIN_SECONDS = 0.05  # for a part; a smaller share would go on setting out, and finish nothing


class Posed(NamedTuple):
    turn: int  # among the parts that are solved now
    place: int  # among all
    part: Part
    problem: Problem


class Solved(NamedTuple):
    """A part's solution, which has given up its data and its copy of the support vectors."""

    name: str
    rows: Array
    solution: Solution
    resume_from: Solution | None  # where to go on, if its share of the time ran out


class PartHistory(History):
    """A part's bounds over time, which the whole problem's display shows."""

    def __init__(self, whole: History) -> None:
        super().__init__(whole.name, progress=False)
        self.whole = whole

    def tick(self) -> None:
        self.whole.steps = self.steps
        self.whole.tick()


def solve_parts(
    problems: Decomposition,
    data: Dataset,
    params: Mapping[str, Any],
    start: Any,
    run: Run,
    solve_one: SolveOne,
    is_native: bool,
) -> Solution:
    """Solve every part within the run's one time limit. `data` and `params` are the caller's.

    Each part gets an equal share of the time that is left, so that a hard one cannot leave the rest without a model.
    Those that were cut short then go on in whatever time the others did not need.
    """
    earlier = _earlier_parts(problems, start)
    with part_of_job(problems.data.n), sharing_rows(in_turn=False):
        job = Job(problems, run, solve_one, is_native)
        solved = job.solve(enumerate(problems.parts()), problems.count, lambda k: earlier[k] if earlier else None)
        while not run.expired and any(part.resume_from for part in solved.values()):
            starts = {k: part.resume_from for k, part in solved.items() if part.resume_from}
            parts = ((k, part) for k, part in enumerate(problems.parts()) if k in starts)
            for k, again in job.solve(parts, len(starts), starts.get).items():
                solved[k] = min(again, solved[k], key=_shortfall)._replace(resume_from=again.resume_from)
    return _whole(problems, data, params, list(solved.values()), run)


class Job:
    """Solves parts in order, side by side where each alone would leave cores idle."""

    def __init__(self, problems: Decomposition, run: Run, solve_one: SolveOne, is_native: bool) -> None:
        self.problems = problems
        self.run = run
        self.solve_one = solve_one
        self.is_native = is_native  # a named solver may not be safe on threads
        self.table: KernelTable | None = None
        self.has_begun = False

    def solve(
        self, parts: Iterable[tuple[int, Part]], count: int, start_of: Callable[[int], Solution | None]
    ) -> dict[int, Solved]:
        """Solve `count` parts, each of which comes with its place."""
        solved: dict[int, Solved] = {}
        display = self.run.history
        caller = threading.current_thread()

        def in_turn(task: Posed, threads: int = 1) -> None:
            turns = math.ceil((count - task.turn) / threads)
            seconds = max(self.run.seconds_left / turns, MIN_SECONDS)
            history = History(display.name, progress=False)
            if threading.current_thread() is caller:
                display.name = f"{self.problems.formulation.name}, part {task.place + 1:,} of {self.problems.count:,}"
                history = PartHistory(display)
            solved[task.place] = self._solved(task, start_of(task.place), seconds, history)

        for is_shared, tasks in itertools.groupby(self._posed(parts), lambda task: suits_one_thread(task.problem)):
            threads = min(thread_count(), count) if is_shared and self.is_native else 1
            with using_threads(thread_count() // threads):
                parallel_stream(partial(in_turn, threads=threads), tasks, threads)
        return dict(sorted(solved.items()))

    def _posed(self, parts: Iterable[tuple[int, Part]]) -> Iterator[Posed]:
        """Pose each part when its turn comes, since it holds a copy of its rows."""
        for turn, (place, part) in enumerate(parts):
            problem = self.problems.posed(part)
            if not self.has_begun:
                self.table = shared_table(problem, self.problems.data, self.run)
            self.has_begun = True
            yield Posed(turn, place, part, problem)

    def _solved(self, task: Posed, start: Solution | None, seconds: float, history: History) -> Solved:
        part, problem = task.part, task.problem
        now = time.perf_counter()
        deadline = min(now + seconds, max(self.run.deadline, now))  # a late part still gives its first point
        if self.run.seconds_left < -GRACE:  # too late even for that
            deadline = self.run.deadline
        gram = getattr(problem.structure, "gram", None)
        tiles = None if self.table is None else self.table.among(problem.from_given_rows(part.rows), gram)
        run = replace(self.run, history=history, deadline=deadline, tiles=tiles)
        solution = self.solve_one(problem, run, start)
        # A method may stop somewhat before its deadline, to leave time for the check.
        was_cut_short = not solution.certificate.ok and run.seconds_left < seconds / 2 < self.run.seconds_left
        by_row = names_by_row(solution.params, problem.formulation.per_row, part.data.n)
        params = withholding(solution.params, by_row)
        certificate = without_plane(solution.certificate, solution.model)
        model = without_vectors(solution.model)
        compact = replace(solution, params=params, certificate=certificate, model=model, schema=None, data=None)
        return Solved(part.name, part.rows, compact, replace(solution, data=None) if was_cut_short else None)


def _shortfall(part: Solved) -> tuple[bool, float, float]:
    certificate = part.solution.certificate
    return not certificate.ok, certificate.gap, certificate.upper


def _earlier_parts(problems: Decomposition, start: Any) -> Any:
    """The parts of an answer to start from, if there is one."""
    if start is None:
        return None
    if not isinstance(start, Solution):
        raise InputError(f"start must be a Solution, not {type(start).__name__}.")
    has_same_classes = start.classes is not None and np.array_equal(start.classes, problems.classes)
    if start.scheme != problems.scheme or not has_same_classes:
        raise InputError(f"start must have the same classes, and multi_class={problems.scheme!r}.")
    return start.parts


def _whole(
    problems: Decomposition, data: Dataset, given: Mapping[str, Any], solved: list[Solved], run: Run
) -> Solution:
    formulation, codes = problems.formulation, problems.data.y
    solutions = [part.solution for part in solved]
    rows = [part.rows for part in solved]
    has_model = all(solution.model is not None for solution in solutions)
    model = joined([solution.model for solution in solutions], rows, data.X, codes) if has_model else None
    certificate = combined({part.name: part.solution.certificate for part in solved})
    # A part has every parameter that has an effect, but only its own rows of those that go by row.
    params = {name: problems.params.get(name, value) for name, value in solutions[0].params.items()}
    params["multi_class"] = problems.scheme
    if given.get("class_weight") is not None:
        params["class_weight"] = given["class_weight"]
    return Solution(
        formulation.name,
        own_params(params),
        Task.MANY_CLASSES,
        certificate.status,
        certificate,
        model,
        multipliers_by_class([solution.alpha for solution in solutions], rows, codes, problems.scheme),
        problems.classes,
        ", ".join(dict.fromkeys(solution.solver for solution in solutions)),
        ", ".join(dict.fromkeys(solution.method for solution in solutions)),
        notes=_notes(solved),
        history=(Step(time.perf_counter() - run.history.began, certificate.lower, certificate.upper, True),),
        feature_names=data.feature_names,
        schema=data.without_intervals().schema,
        data=data,
        part_answers=tuple(_answer(part, data, has_model) for part in solved),
    )


def _answer(part: Solved, data: Dataset, is_joined: bool) -> PartAnswer:
    solution = part.solution
    return PartAnswer(
        solution.params,
        solution.alpha,
        solution.solver,
        solution.method,
        solution.radius,
        solution.witness,
        solution.notes,
        solution.history,
        model=None if is_joined else with_vectors_from(solution.model, data.X, part.rows),
        vector_rows=getattr(solution.model, "support", None),
        variables=solution.variables,
        multipliers=solution.multipliers,
    )


def _notes(solved: list[Solved]) -> tuple[str, ...]:
    """Each of the parts' notes once, with the parts that have it."""
    names: dict[str, list[str]] = {}
    for part in solved:
        for note in part.solution.notes:
            names.setdefault(note, []).append(part.name)
    return tuple(note if len(own) == len(solved) else f"{listing(own, 3)}: {note}" for note, own in names.items())
