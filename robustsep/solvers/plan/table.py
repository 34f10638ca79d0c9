"""The plan: every native way to solve a problem, in the order in which "auto" tries them.

A line gives the method, what it can take (scope.py), when "auto" tries it (choice.py), and how it is run (recipes.py).
A probe is a short cut that settles only some of the problems that it is tried on, so `method=` cannot name it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from robustsep.checker.point import Point
from robustsep.data.errors import InputError, listing, unknown
from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk, Hull, Margin, Risk
from robustsep.solvers.forms.answers import units_of
from robustsep.solvers.forms.posing import any_form_of
from robustsep.solvers.plan import choice, kernel, recipes, scope
from robustsep.solvers.run import Run, Solver

NEWTON, INTERIOR_POINT, DESCENT, PDHG, SMO = METHODS = ("newton", "interior_point", "coordinate_descent", "pdhg", "smo")
ONE_PLANE, MANY_CLASSES = (Risk, Margin, Hull), (ClassRisk,)
LABELS = {
    NEWTON: "Newton",
    INTERIOR_POINT: "interior point",
    DESCENT: "dual coordinate descent",
    PDHG: "primal-dual hybrid gradient",
}

Test = Callable[[Any], bool]
Recipe = Callable[[Problem, Any, Run], Iterator[Point]]


def _step(shapes: tuple[type, ...], method: str, takes: Test, suits: Test, recipe: Recipe, label: str = "") -> Solver:
    return Solver(
        label or LABELS[method],
        accepts=lambda problem: type(problem.structure) in shapes and takes(any_form_of(problem)),
        suits=lambda problem: suits(any_form_of(problem)),
        propose=lambda problem, run: recipe(problem, any_form_of(problem), replace(run, units=units_of(problem))),
        algorithm=method,
    )


def _probe(method: str, suits: Test, recipe: Recipe, shapes: tuple[type, ...] = ONE_PLANE, label: str = "") -> Solver:
    return replace(_step(shapes, method, scope.anything, suits, recipe, label), algorithm=None)


ALWAYS = scope.anything
PLAN = (
    _probe(DESCENT, choice.dense_descent, recipes.by_dense_descent),
    kernel.ON_GRAM,
    _step(ONE_PLANE, DESCENT, scope.descent, choice.descent, recipes.by_descent),
    _step(ONE_PLANE, DESCENT, scope.descent_to_hard_margin, choice.continuation, recipes.by_continuation),
    _step(ONE_PLANE, DESCENT, scope.descent_through_soft_margins, choice.is_broad_and_sparse, recipes.by_soft_margins),
    _probe(DESCENT, choice.descent_probe, recipes.by_continuation),
    _probe(DESCENT, choice.separation_probe, recipes.by_soft_margins),
    _probe(NEWTON, choice.overlap_probe, recipes.by_overlap),
    _step(ONE_PLANE, PDHG, scope.pdhg, choice.pdhg, recipes.by_pdhg),
    _step(ONE_PLANE, NEWTON, scope.newton, choice.newton, recipes.by_newton),
    _step(
        ONE_PLANE, NEWTON, scope.newton_on_moved_rows, ALWAYS, recipes.by_moved_rows, "sequential quadratic programming"
    ),
    _step(ONE_PLANE, INTERIOR_POINT, scope.interior_point, ALWAYS, recipes.by_interior_point),
    _step(
        ONE_PLANE, INTERIOR_POINT, scope.many_digits, ALWAYS, recipes.in_many_digits, "interior point in many digits"
    ),
    _step(MANY_CLASSES, INTERIOR_POINT, scope.class_interior_point, choice.is_slight, recipes.by_class_interior_point),
    _step(MANY_CLASSES, DESCENT, scope.class_descent, choice.class_descent, recipes.by_class_descent),
    _step(MANY_CLASSES, PDHG, scope.class_pdhg, choice.has_many_unknowns, recipes.by_class_pdhg),
    _step(MANY_CLASSES, NEWTON, scope.class_lasso, choice.has_many_unknowns, recipes.by_class_lasso, "proximal Newton"),
    _probe(NEWTON, choice.has_interior_point_left, recipes.by_brief_class_newton, MANY_CLASSES, "augmented Lagrangian"),
    _probe(INTERIOR_POINT, choice.has_interior_point_left, recipes.by_class_interior_point, MANY_CLASSES),
    _step(MANY_CLASSES, NEWTON, scope.anything, ALWAYS, recipes.by_class_newton, "augmented Lagrangian"),
    *kernel.SOLVERS,
)


def method_name(method: Any) -> str | None:
    """Return the name as the plan has it, or None for "auto". Letter case, spaces and hyphens do not matter."""
    name = method.lower().replace("-", "_").replace(" ", "_") if isinstance(method, str) else method
    if name is not None and name not in ("auto", *METHODS):
        raise unknown("method", method, ("auto", *METHODS))
    return None if name == "auto" else name


def steps_for(problem: Problem, method: str | None = None) -> Iterator[Solver]:
    """Yield the steps that "auto" tries, or those of the named method. Each is judged only when its turn comes."""
    if method is None:
        return (step for step in PLAN if step.accepts(problem) and step.suits(problem))
    able = [step for step in PLAN if step.algorithm and step.accepts(problem)]
    if all(step.algorithm != method for step in able):
        others = listing(repr(name) for name in METHODS if any(step.algorithm == name for step in able))
        advice = f"These do: {others}." if others else "No native method does; leave method out."
        raise InputError(f"method={method!r} does not take {problem.formulation.name} with these parameters. {advice}")
    return iter([step for step in able if step.algorithm == method])
