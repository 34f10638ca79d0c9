"""What a solution shows of a problem that was proved on its tree: variables, shadow prices and a model."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from robustsep.checker.tree import conditions, planes
from robustsep.checker.tree.lifting import Form, lift_affine_parts
from robustsep.data.arrays import Array, Matrix, ReadOnlyArrays
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup, names
from robustsep.modelling.formulation import Problem
from robustsep.results.fitted import LinearModel, Model, NoModelError
from robustsep.results.radius import radius_of_plane

NEGLIGIBLE = 1e-7  # beside the largest α, what an interior-point solver leaves on an inactive row
NO_PLANE = (
    "Its tree does not show that the scores are X @ w + b, for variables named w and b. "
    "To predict, give the Formulation scores=lambda X, v: ..., where v holds the variables by name."
)
# The formulation behind each live certificate, so that `check` needs no registration. A solution must stay picklable.
SOLVED_WITH: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ScoredModel(ReadOnlyArrays):
    """f = scores(X, variables). A file holds no function, so a loaded model finds it by the formulation's name."""

    formulation: str
    variables: dict[str, Any]
    n_features: int
    function: ClassVar[Callable[..., Any] | None] = None  # no field, since it is not saved

    def using(self, function: Callable[..., Any]) -> "ScoredModel":
        object.__setattr__(self, "function", function)
        return self

    @property
    def w(self) -> Array:
        raise NoModelError(f"{self.formulation} predicts by its own scores, not by a plane. Read `variables` instead.")

    b = w

    def scores(self, X: Matrix) -> Array:
        function = self.function or self.formulation in names() and lookup(self.formulation).scores
        if not function:
            raise InputError(
                f"A file cannot hold the scores of {self.formulation!r}. Register it first (--formulation FILE.py)."
            )
        scores = np.asarray(function(X, dict(self.variables)), dtype=float)
        if scores.ndim not in (1, 2) or len(scores) != X.shape[0]:
            raise InputError(f"scores must return a number, or one for each class, for each row, not {scores.shape}.")
        return scores[:, 0] if scores.shape[1:] == (1,) else scores


class Findings(NamedTuple):
    variables: dict[str, Any]
    multipliers: dict[str, Any]
    model: Model | None = None
    alpha: Array | None = None
    radius: float | None = None


def findings(built: Any, problem: Problem | None, form: Form | None, values: dict | None, v: Array | None) -> Findings:
    """Read the variables' values and the form's multipliers v. Either may be missing, and so may the form."""
    variables = {variable.name(): value for variable, value in (values or {}).items()}
    duals = {} if form is None or v is None else conditions.dual_values(form, v)
    if form is None:
        duals = {c.id: c.dual_value for c in built.constraints if c.label and values}
    multipliers = conditions.by_name(built.constraints, duals)
    if problem is None or not variables:
        return Findings(variables, multipliers)
    formulation, data = problem.formulation, problem.data
    if formulation.outputs is not None:
        variables |= formulation.outputs(data, variables)
    if formulation.scores is not None:
        model = ScoredModel(formulation.name, variables, data.p).using(formulation.scores)
        radius = float(variables["radius"]) if np.ndim(variables.get("radius", ())) == 0 else None
        return Findings(variables, multipliers, model, _alpha(problem, None, None, multipliers), radius)
    if not (formulation.has_plane or planes.shows_plane(form or lift_affine_parts(built), data, problem.task)):
        return Findings(variables, multipliers)
    has_classes = problem.task is Task.MANY_CLASSES
    w = np.reshape(variables["w"], (-1, data.p) if has_classes else data.p)
    b = np.reshape(variables.get("b", np.zeros(w.shape[:-1])), w.shape[:-1])
    plane = LinearModel(w, b if has_classes else float(b))
    radius = None if problem.original is None else radius_of_plane(problem.original.structure, w)
    return Findings(variables, multipliers, plane, _alpha(problem, form, v, multipliers), radius)


def _alpha(problem: Problem, form: Form | None, v: Array | None, multipliers: dict[str, Any]) -> Array | None:
    paired = [
        label for label, name in problem.formulation.multipliers.items() if name == "alpha" and label in multipliers
    ]
    if paired and np.shape(multipliers[paired[0]])[:1] == (problem.data.n,):
        alpha = multipliers[paired[0]]
    else:
        alpha = None if form is None or v is None else planes.multipliers_by_row(form, problem.data, problem.task, v)
    if alpha is None:
        return None
    return problem.to_given_rows(np.where(abs(alpha) > NEGLIGIBLE * abs(alpha).max(), alpha, 0.0))
