"""What is to be drawn: a solution, the rows to show it on, and the caller's wishes."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from robustsep.atoms.losses import LOSSES
from robustsep.atoms.losses.loss import Loss
from robustsep.atoms.sets import uncertainty_named
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.arrays import Array, as_numbers, is_frame
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, number, unknown
from robustsep.data.tasks import Task
from robustsep.files.data.model_data import model_data
from robustsep.files.data.schema import named_classes
from robustsep.plots.style import class_names, plain
from robustsep.results.fitted import LinearModel
from robustsep.results.solution import BaseSolution
from robustsep.results.statement import Statement
from robustsep.results.withheld import Withheld

HULLS = ("convex_hull", "reduced_hull")
IN_TITLES = ("C", "mu", "nu", "delta", "quantile", "budget")
MARGINS = ("feasibility", "hard_margin", "sphere", "box")
IMPLIED_LOSS = dict.fromkeys(("slack_lp", "soft_margin", "kernel_svm"), "hinge")
IMPLIED_LOSS |= dict.fromkeys(("svr", "kernel_svr"), "epsilon_insensitive")


@dataclass
class Options:
    data: Dataset | None = None  # rows to show in place of the training rows
    radius: float | None = None  # of spheres (for `box`, boxes) around the rows; 0 for none
    zoom: float | None = None  # a projection shows this many half-widths of the band on either side
    crop: bool = True  # leave far rows out of the frame, where they would make the rest illegible
    limits: Any = None  # ((left, right), (bottom, top))
    equal: bool | None = None  # equal units on both axes; by default, unless that leaves a streak
    title: str | None = None
    legend: bool = True

    def __post_init__(self) -> None:
        self.crop = flag("crop", self.crop) and self.limits is None
        if self.radius is not None:
            self.radius = number("radius", self.radius, least=0)
        if self.zoom is not None:
            self.zoom = number("zoom", self.zoom, above=0)
        if self.limits is not None:
            self.limits = as_numbers(self.limits, "limits")
            if self.limits.shape != (2, 2) or (np.diff(self.limits) <= 0).any():
                raise InputError("limits must be ((left, right), (bottom, top)), each in rising order.")


class Subject:
    """`codes` holds each row's class, or −1 where its weight is 0. Only training rows have an `alpha`."""

    def __init__(self, solution: BaseSolution, options: dict[str, Any]) -> None:
        known = [option.name for option in fields(Options)]
        for name in options.keys() - known:
            raise unknown("plot option", name, known)
        self.solution, self.options = require_solution(solution), Options(**options)
        self.name, self.params = solution.formulation, solution.params
        self.data = _rows_for(solution, solution.data if self.options.data is None else self.options.data)
        self.is_training = self.data is solution.data
        self.alpha = solution.alpha if self.is_training else None
        self.names = class_names(named_classes(solution))
        self.codes = _codes(self.data, solution.classes, self.params.get("class_weight"))
        self.signs = 2.0 * self.codes - 1

    @property
    def is_linear(self) -> bool:
        return isinstance(self.solution.model, LinearModel)

    @cached_property
    def has_plane(self) -> bool:
        """A w that is 0 but for the solver's last digits has no direction worth drawing."""
        if not (hasattr(self.solution, "w") and self.solution.w.any()):
            return False
        is_flat = self.loss is not None and self.is_training and np.ptp(self.data.X @ self.solution.w) < 1e-7
        return not (is_flat and self.params.get("intercept"))

    @property
    def half_width(self) -> float:
        """The value of f on the edge of the band."""
        return self.solution.objective / 2 if self.name in HULLS else 1.0

    @property
    def loss(self) -> Loss | None:
        """The loss, if it is a built-in formulation's."""
        is_chosen = self.name in ("erm", "robust_soft_margin")
        name = self.params["loss"] if is_chosen else IMPLIED_LOSS.get(self.name)
        return None if name is None else LOSSES.make(name, self.params)

    @cached_property
    def error_bars(self) -> Uncertainty | None:
        if self.name != "robust_soft_margin":
            return None
        params = self.params
        radii = [params[name] for name in ("rho", "rho_below", "rho_above") if name in params]
        is_by_row = any(len(np.shape(rho)) == 2 and np.shape(rho)[0] > 1 for rho in radii)
        if any(isinstance(rho, Withheld) for rho in radii) or (is_by_row and not self.is_training):
            if params["uncertainty"] != "box" or not self.data.error_bars():
                return None  # the model's belong to other rows
            params = self.data.error_bars()
        return uncertainty_named(self.params["uncertainty"], self.data.X.shape, self.data.with_intervals(params))

    def heading(self, *facts: str) -> str:
        """The problem's name, and below it the facts."""
        status = [] if self.solution.status == "optimal" else [str(self.solution.status)]
        return f"{problem_name(self.solution)}\n{', '.join([*status, *facts])}"


def problem_name(solution: BaseSolution | Statement, *varied: str) -> str:
    """The formulation with its leading parameters, such as "erm, hinge + l1, C = 10"."""
    params = {name: value for name, value in solution.params.items() if name not in varied}
    words = [plain(params[name]) for name in ("loss", "penalty", "kernel") if isinstance(params.get(name), str)]
    sizes = [f"{name} = {params[name]:.4g}" for name in IN_TITLES if isinstance(params.get(name), int | float)]
    return ", ".join(filter(None, [plain(solution.formulation), " + ".join(words), *sizes]))


def require_solution(solution: Any) -> BaseSolution:
    if not isinstance(solution, BaseSolution):
        raise InputError(f"A Solution is needed, as rs.solve returns, not {type(solution).__name__}.")
    return solution


def _rows_for(solution: BaseSolution, data: Any) -> Dataset:
    if not (isinstance(data, Dataset) or is_frame(data)):
        raise InputError("The picture needs rows, and a saved solution holds none: pass data=, a Dataset or a frame.")
    data = model_data(solution, data, every_row=False)
    data.require_unchanged()
    if solution.model is not None and data.p != solution.model.n_features:
        raise InputError(f"data has {data.p} features, but the model has {solution.model.n_features}.")
    if data.feature_names and solution.feature_names and data.feature_names != solution.feature_names:
        raise InputError("data must have the model's features, in the model's order.")
    if data.y is None and solution.task is not Task.UNLABELLED:
        raise InputError("data has no target y to draw.")
    return data


def _codes(data: Dataset, classes: Array | None, class_weight: Any) -> Array:
    is_used = data.sample_weight > 0
    if classes is None:
        return np.where(is_used, 0, -1)
    for label, weight in class_weight.items() if isinstance(class_weight, dict) else ():
        is_used &= (data.y != label) | (weight > 0)
    codes = np.full(data.n, -1)
    for k, label in enumerate(classes):
        codes[is_used & (data.y == label)] = k
    for label in data.y[is_used & (codes < 0)][:1].tolist():
        raise unknown("class", label, classes)
    return codes
