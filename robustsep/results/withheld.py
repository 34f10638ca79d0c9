"""Parameters with a value for each row, such as error bars, can give the data away. Files and pickles withhold them."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array, as_numbers
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError

MAX_STEPS = 8  # floats on either side of a quotient of sums, among which the true factor is sought


@dataclass(frozen=True)
class Withheld:
    """What stands in for such a parameter: enough to know it again, or a multiple of it."""

    shape: tuple[int, ...]
    total: float
    sha256: str

    @classmethod
    def of(cls, values: Any) -> "Withheld":
        array = np.ascontiguousarray(values, float)
        return cls(array.shape, float(array.sum()), hash_of(array))

    def matches(self, values: Array) -> bool:
        return values.shape == self.shape and hash_of(values) == self.sha256

    def __repr__(self) -> str:
        return f"({' x '.join(map(str, self.shape))} values, not kept)"


def hash_of(values: Array) -> str:
    """The SHA-256 of the numbers in row order, as little-endian 64-bit floats."""
    return hashlib.sha256(np.ascontiguousarray(values + 0.0, "<f8").data).hexdigest()  # adding 0 turns −0 into 0


def withholding(params: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """The parameters with those of these names withheld."""
    return dict(params) | {name: Withheld.of(params[name]) for name in names}


def restored(params: Mapping[str, Any], data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with each withheld one taken from `given`, or else from the data's own error bars."""
    found = dict(params)
    for name, withheld in params.items():
        if not isinstance(withheld, Withheld):
            continue
        source = given[name] if given.get(name) is not None else data.error_bars().get(name)
        if source is None:
            raise InputError(
                f"The model was fitted with a {name} for each row, which it does not keep. "
                f"Pass the same {name}=, or read the data with its error bars."
            )
        found[name] = next(filter(withheld.matches, _multiples(as_numbers(source, name), withheld.total)), None)
        if found[name] is None:
            raise InputError(f"This {name} is not the one that the model was fitted with, nor a multiple of it.")
    return found


def _multiples(values: Array, total: float) -> Iterator[Array]:
    """The values, and then what `rho_scale` may have made of them if they then added up to `total`."""
    yield values
    if values.sum():
        factor = total / values.sum()
        for steps in sorted(range(-MAX_STEPS, MAX_STEPS + 1), key=abs):
            yield (factor + steps * np.spacing(factor) / 2) * values
