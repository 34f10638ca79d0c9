"""The record that describes a formulation, built in or a user's own, and a problem posed with it."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustsep.atoms.family import Family
from robustsep.data.arrays import Array, as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, unknown
from robustsep.data.remote import is_dask, needs_memory
from robustsep.data.tasks import Task
from robustsep.modelling.class_weights import without_class_weight
from robustsep.modelling.constraints import with_constraints
from robustsep.modelling.structures import Hull

Builder = Callable[..., Any]  # (data, **parameters) -> cvxpy.Problem


@dataclass(frozen=True, eq=False)
class Formulation:
    """A named optimisation problem.

    `primal` and `dual` take a Dataset whose y the task has encoded, and the same keyword parameters.
    `multipliers` maps a labelled constraint of either side to the other side's variable that its multiplier is.
    `structure` takes the same arguments too, and says which family of bounds and solvers applies. Without
    one, the dual is derived and the bounds are proved on the primal's tree.
    `scores(X, variables)` predicts where the scores are not X @ w + b.
    """

    name: str
    primal: Builder
    dual: Builder | None = None
    multipliers: Mapping[str, str] = field(default_factory=dict)
    task: Task | str | Callable[[Mapping[str, Any]], Task] = Task.TWO_CLASSES
    structure: Callable[..., Any] | None = None
    summary: str = ""
    per_row: tuple[str, ...] = ()  # parameters that may have an entry, or a row, for each row of the data
    choices: Mapping[str, Family[Any]] = field(default_factory=dict)  # parameters that name an atom
    special_case_of: tuple["Formulation", Mapping[str, Any]] | None = None  # which states it when it has `bounds`
    multi_class: str | None = None  # "ovr" or "ovo": how `solve` takes three classes or more, unless it is told
    replacements: Mapping[str, str] = field(default_factory=dict)  # parameters that, if given, take another's place
    scores: Callable[..., Any] | None = None
    has_plane: bool = False  # whether the scores are known to be X @ w + b, whatever the tree shows
    outputs: Callable[..., dict[str, Any]] | None = None  # (data, variables) -> values that follow from the answer

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        """Each parameter's default, from the primal's signature; `inspect.Parameter.empty` if it has none."""
        _, *parameters = inspect.signature(self.primal).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
        for family in self.choices.values():
            defaults |= {name: default for name, default in family.defaults.items() if name not in defaults}
        return defaults | {"bounds": None} if self.has_plane else defaults

    @functools.cached_property
    def _takes_bounds(self) -> bool:
        """Whether the primal itself has that parameter."""
        return "bounds" in inspect.signature(self.primal).parameters

    def unused(self, params: Mapping[str, Any]) -> dict[str, str]:
        """Return the parameters that belong to atoms other than the chosen ones, each with what would use it."""
        unused = {}
        for choice, family in self.choices.items():
            chosen = params.get(choice, self.defaults[choice])
            own = {} if callable(chosen) else family.parameters[family.key(chosen)]
            for name in family.defaults.keys() - own.keys():
                unused[name] = f"It goes with {choice}={family.users[name]}, not with {chosen!r}."
        for name, other in self.replacements.items():
            idle, used = (name, other) if params.get(name) is None else (other, name)
            unused[idle] = f"{used} takes its place."
        return unused

    def without_unused(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Drop the parameters that would have no effect, as a grid or an estimator may hold."""
        unused = self.unused(params)
        return {name: value for name, value in params.items() if name not in unused}

    def task_for(self, params: Mapping[str, Any]) -> Task:
        if callable(self.task):
            return self.task(self.defaults | dict(params))
        if self.task not in list(Task):
            raise unknown("task", self.task, Task)
        return Task(self.task)

    def pose_strictly(self, data: Dataset, params: Mapping[str, Any]) -> "Problem":
        """As `pose`, but refuse a parameter that would have no effect, since the caller meant another problem."""
        unused = self.unused(params)
        for name in sorted(unused.keys() & params.keys()):
            if params[name] is not None:
                raise InputError(f"{name} would have no effect here. {unused[name]}")
        return self.pose(data, {name: value for name, value in params.items() if name not in unused})

    def pose(self, data: Dataset, params: Mapping[str, Any]) -> "Problem":
        """Validate the parameters and the target, and drop the rows of weight 0."""
        if not isinstance(data, Dataset):
            raise InputError(f"data must be a Dataset, as in Dataset(X, y), not {type(data).__name__}.")
        if "class_weight" in params and "class_weight" not in self.defaults:
            problem = self.pose(*without_class_weight(self, data, params))
            recorded = {} if params["class_weight"] is None else {"class_weight": params["class_weight"]}
            return replace(problem, given_data=data, given_params=problem.given_params | recorded)
        data.require_unchanged()
        added = {"constraints": params.get("constraints")} if "constraints" not in self.defaults else {}
        if not (self._takes_bounds or self.special_case_of):
            added["bounds"] = params.get("bounds")
        params = {name: value for name, value in params.items() if name not in added}
        if any(value is not None for value in added.values()):
            return self.pose(data, params).constrained(**added)
        given = self._complete(self.with_error_bars(data, params))
        if self.special_case_of and given["bounds"] is not None:
            general, fixed = self.special_case_of
            problem = general.pose(data, given | dict(fixed))
            return replace(problem, formulation=replace(general, name=self.name), given_params=given)
        if data.is_remote and "kernel" in given:
            raise needs_memory(self.name)
        given |= {name: as_numbers(given[name], name) for name in self.per_row if is_dask(given[name])}
        params = self._with_intervals(data, given)
        kept, used = None, data.without_intervals()
        if self.has_plane and not self._takes_bounds:
            del params["bounds"]
        if not data.sample_weight.all():
            kept = np.flatnonzero(data.sample_weight)
            used = used.take(kept)
            if params.get("kernel") == "precomputed" and data.n == data.p:  # its columns are rows too
                used = Dataset(used.X[:, kept], used.y, used.sample_weight, schema=used.schema)
            for name in names_by_row(params, self.per_row, data.n):
                params[name] = np.asarray(params[name])[kept]
        task = self.task_for(params)
        y, classes = task.encoded(used.y)
        used = used if y is None else used.with_codes(y)
        structure = self.structure(used, **params) if self.structure else None
        return Problem(self, used, params, structure, task, classes, data, self.without_unused(given), kept)

    def with_error_bars(self, data: Dataset, params: Mapping[str, Any]) -> Mapping[str, Any]:
        """Where the caller gives none, the error bars are those that were read with the data."""
        sizes = (*self.per_row, "covariance")
        takes_bars = "rho_below" in self.per_row and all(params.get(name) is None for name in sizes)
        return {**params, **data.error_bars()} if takes_bars else params

    def _with_intervals(self, data: Dataset, params: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters with the intervals of missing cells among the error bars, which nothing may ignore."""
        if data.has_intervals and "rho_below" not in self.per_row:
            raise InputError(
                f"Some cells are missing and stand for intervals, which {self.name} would ignore. "
                "Use robust_soft_margin, or load the data with missing='mean' (--missing mean)."
            )
        return data.with_intervals(params)

    def _complete(self, params: Mapping[str, Any]) -> dict[str, Any]:
        for name in params:
            if name not in self.defaults:
                raise unknown(f"{self.name} parameter", name, self.defaults)
        complete = self.defaults | dict(params)
        for name, value in complete.items():
            if value is inspect.Parameter.empty:
                raise InputError(f"{self.name} needs the parameter {name}.")
        if "intercept" in complete:
            complete["intercept"] = flag("intercept", complete["intercept"])
        return complete


def names_by_row(params: Mapping[str, Any], per_row: tuple[str, ...], n: int) -> list[str]:
    """Those of `per_row` that have a value for each of n rows. A vector of error bars has one for each feature."""
    dimensions = (2,) if "rho_below" in per_row else (1, 2)
    return [name for name in per_row if np.ndim(params.get(name, 0)) in dimensions and len(params[name]) == n]


@dataclass(frozen=True, eq=False)
class Problem:
    """A formulation with its data and parameters. `data` is encoded and has only the rows of positive weight."""

    formulation: Formulation
    data: Dataset
    params: dict[str, Any]
    structure: Any
    task: Task
    classes: Array | None
    given_data: Dataset
    given_params: dict[str, Any]
    kept: Array | None  # which of the caller's rows `data` holds; None for all
    original: "Problem | None" = None  # the same without the caller's constraints

    def constrained(self, constraints: Any = None, bounds: Any = None) -> "Problem":
        """Return the problem with more constraints on its plane. It then has no structure, and no written dual."""
        if isinstance(self.structure, Hull) or self.structure is not None and "kernel" in self.params:
            where = "the weights of the hulls' points" if isinstance(self.structure, Hull) else "in a kernel's space"
            raise InputError(
                f"constraints and bounds are on a plane in the data's own space, and the unknowns of "
                f"{self.formulation.name} are {where}. Use hard_margin, soft_margin or svr."
            )
        primal = with_constraints(self.formulation.primal, constraints, bounds)
        formulation = replace(self.formulation, primal=primal, dual=None, structure=None)
        added = {name: value for name, value in (("constraints", constraints), ("bounds", bounds)) if value is not None}
        return replace(
            self, formulation=formulation, structure=None, given_params=self.given_params | added, original=self
        )

    def build(self, side: str = "primal") -> Any:
        """The CVXPY problem."""
        builders = {"primal": self.formulation.primal, "dual": self.formulation.dual}
        if side not in builders:
            raise unknown("side", side, builders)
        if (builder := builders[side]) is None:
            raise InputError(f"{self.formulation.name} was registered without a dual.")
        return builder(self.data, **self.params)

    def to_given_rows(self, values: Array) -> Array:
        """Values for the rows of `data`, laid out on the caller's rows with zeros between."""
        if self.kept is None:
            return values
        spread = np.zeros((self.given_data.n, *values.shape[1:]), values.dtype)
        spread[self.kept] = values
        return spread

    def from_given_rows(self, values: Array) -> Array:
        return values if self.kept is None else values[self.kept]
