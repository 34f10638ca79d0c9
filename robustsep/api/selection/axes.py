"""Tell a list of values to try from a parameter whose one value is a vector. In doubt, ask."""

import itertools
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.atoms.by_feature import BY_FEATURE
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import BUILT_IN
from robustsep.modelling.formulation import Formulation, names_by_row

MAX_TRIED = 6  # sequences among a user's parameters; each doubles the readings to try


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def axis_names(
    formulation: Formulation, data: Dataset, grid: Mapping[str, Any], params: Mapping[str, Any]
) -> list[str]:
    """The names of those `params` that hold values to try."""
    sequences = [name for name, value in params.items() if is_sequence(value)]
    by_row = names_by_row(params, formulation.per_row, data.n)
    sequences = [name for name in sequences if name not in by_row]
    if formulation in BUILT_IN:
        return [name for name in sequences if _is_built_in_axis(formulation, data, name, params[name])]
    own = [name for name in sequences if name in formulation.defaults and len(params[name])]
    firsts = {name: values[0] for name, values in grid.items() if is_sequence(values) and len(values)}
    readings = _readings(formulation, data, {**firsts, **params}, own)
    return [
        name
        for name in sequences
        if name not in own or _is_own_axis(formulation, data, name, params[name], {name in r for r in readings})
    ]


def _is_built_in_axis(formulation: Formulation, data: Dataset, name: str, value: Any) -> bool:
    if name not in formulation.per_row:
        return name not in BY_FEATURE
    if getattr(value, "ndim", 1) > 1 or not all(isinstance(entry, numbers.Real) for entry in value):
        return False
    if len(value) == data.p > 1 and isinstance(value, list | tuple | range):
        raise _doubt(name, f"{data.p} entries and the data {data.p} features", "one for each feature, pass an array")
    if len(value) == data.n != data.p:
        raise _doubt(name, f"{data.n} entries and the data {data.n} rows", "one for each row, give it the shape (n, 1)")
    return len(value) != data.p


def _readings(
    formulation: Formulation, data: Dataset, params: Mapping[str, Any], names: list[str]
) -> list[tuple[str, ...]]:
    """Each choice of the sequences to split with which the user's primal can be built."""
    if len(names) > MAX_TRIED:
        raise InputError(f"Give the values to try in grid=, and each vector there as [vector]: {', '.join(names)}.")
    if not names:
        return []
    known = {name: value for name, value in params.items() if name in formulation.defaults}
    choices = (split for count in range(len(names) + 1) for split in itertools.combinations(names, count))
    return [split for split in choices if _builds(formulation, data, known | {n: _first(known[n]) for n in split})]


def _first(values: Any) -> Any:
    return next(iter(values))


def _builds(formulation: Formulation, data: Dataset, params: Mapping[str, Any]) -> bool:
    try:
        formulation.pose(data, params).build()
    except Exception:  # a user's builder may raise anything at a value of the wrong shape
        return False
    return True


def _is_own_axis(formulation: Formulation, data: Dataset, name: str, value: Any, can_split: set[bool]) -> bool:
    """`can_split` has True if the primal takes one entry, and False if it takes the whole sequence."""
    if len(can_split) < 2:
        return can_split != {False}  # if it takes neither, solving will say why
    default = formulation.defaults[name]
    takes_a_number = isinstance(default, numbers.Real | str)
    fits_the_data = len(value) in (data.p, data.n)
    if len(value) == 1 or (takes_a_number and not fits_the_data):
        return True
    if is_sequence(default) or (fits_the_data and not takes_a_number):
        return False
    if fits_the_data and isinstance(value, np.ndarray):
        return False
    whole = f"one value, write grid={{'{name}': [{name}]}}"
    raise _doubt(name, f"{len(value)} entries, and {formulation.name} takes either one of them or all", whole)


def _doubt(name: str, has: str, otherwise: str) -> InputError:
    return InputError(f"{name} has {has}. For values to try, write grid={{'{name}': [...]}}; for {otherwise}.")
