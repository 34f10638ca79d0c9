"""Turn a two-class formulation and data of many classes into the problems to solve or check."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array, as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing, unknown
from robustsep.data.remote import is_dask
from robustsep.data.targets import with_class_codes
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup, names
from robustsep.formulations.nu_svm import require_feasible
from robustsep.modelling.class_weights import with_settled_gamma
from robustsep.modelling.formulation import Formulation, Problem
from robustsep.results.schemes import Part, parts_of
from robustsep.results.splitting import is_precomputed, rows_of_params

CLASS_OPTIONS = ("multi_class", "class_weight")
SCHEMES = ("ovr", "ovo", "joint")
JOINT_LOSSES = {"hinge": "crammer_singer", "logistic": "multinomial"}
MAX_PARTS = 100_000


@dataclass(frozen=True, eq=False)
class Decomposition:
    """`data` has the class weights applied, and in y each row's place in `classes`. `params` are the parts' own."""

    formulation: Formulation
    data: Dataset
    params: dict[str, Any]
    classes: Array
    scheme: str

    @property
    def count(self) -> int:
        """The number of parts."""
        k = len(self.classes)
        return k if self.scheme == "ovr" else k * (k - 1) // 2

    def parts(self) -> Iterator[Part]:
        return parts_of(self.data, self.classes, self.scheme, is_precomputed(self.params))

    def posed(self, part: Part) -> Problem:
        params = rows_of_params(self.params, self.formulation.per_row, part.rows, self.data.n)
        return self.formulation.pose_strictly(part.data, params)


def decomposed(formulation: Formulation, data: Dataset, params: Mapping[str, Any]) -> Decomposition | None:
    """Return the parts of a problem that has three classes or more, or None if it is to be posed whole."""
    scheme = scheme_of(formulation, params)
    if scheme not in ("ovr", "ovo") or not isinstance(data, Dataset) or not _has_many_labels(data):
        return None
    coded, classes = with_class_codes(data, params.get("class_weight"))
    if len(classes) == 2:
        return None
    own = {name: value for name, value in params.items() if name not in CLASS_OPTIONS}
    own = with_settled_gamma(formulation, data, formulation.with_error_bars(data, own))
    own |= {name: as_numbers(own[name], name) for name in formulation.per_row if is_dask(own.get(name))}
    data.require_unchanged()
    decomposition = Decomposition(formulation, coded.without_checksum(), own, classes, scheme)
    if decomposition.count > MAX_PARTS:
        raise InputError(
            f"y has {len(classes):,} classes, which make {decomposition.count:,} problems; the limit is "
            f'{MAX_PARTS:,}. If y is no regression target, use multi_class="ovr" or the multiclass formulation.'
        )
    if own.get("nu") is not None and own.get("intercept", True):  # the most uneven part sets the limit for all
        totals = np.bincount(coded.y, coded.sample_weight)
        rival = totals.max() if scheme == "ovo" else totals.sum() - totals.min()
        require_feasible(own["nu"], totals.min(), rival)
    return decomposition


def scheme_of(formulation: Formulation, params: Mapping[str, Any]) -> str | None:
    """Return how the formulation would take many classes, or None if it has no such way."""
    chosen = None if "multi_class" in formulation.defaults else params.get("multi_class")
    if formulation.multi_class is None:
        if chosen is not None and (chosen, formulation.name) != ("joint", "multiclass"):
            takers = listing(name for name in names() if lookup(name).multi_class)
            raise InputError(f"{formulation.name} takes no multi_class={chosen!r}, which is for {takers}.")
        return None
    if chosen is not None and (not isinstance(chosen, str) or chosen not in SCHEMES):
        raise unknown("multi_class", chosen, SCHEMES)
    if formulation.task_for(params) is Task.TWO_CLASSES:
        return chosen or formulation.multi_class
    if chosen is not None:
        raise InputError(f"multi_class is for classifiers, and this {formulation.name} has no classes.")
    return None


def as_one_problem(formulation: Formulation, params: Mapping[str, Any]) -> tuple[Formulation, dict[str, Any]]:
    """Return the formulation and parameters to pose where there are no parts. "joint" stands for `multiclass`."""
    own = {name: value for name, value in params.items() if name != "multi_class" or name in formulation.defaults}
    if scheme_of(formulation, params) != "joint":
        return formulation, own
    loss = own.get("loss", "hinge")
    if formulation.name not in ("soft_margin", "erm") or loss not in JOINT_LOSSES:
        raise InputError('multi_class="joint" is for soft_margin, and for erm with the hinge or the logistic loss.')
    return lookup("multiclass"), own | {"loss": JOINT_LOSSES[loss]}


def _has_many_labels(data: Dataset) -> bool:
    """Whether the rows of positive weight have three labels or more, found without sorting them."""
    if data.y is None:
        return False
    y = data.y if data.sample_weight.all() else data.y[data.sample_weight > 0]
    is_first = y == y[0]
    return not (is_first | (y == y[is_first.argmin()])).all()
