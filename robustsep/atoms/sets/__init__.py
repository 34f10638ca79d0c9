"""The uncertainty sets, by name. Each maker takes the shape of X."""

from collections.abc import Mapping
from typing import Any

from robustsep.atoms.family import Family
from robustsep.atoms.sets.box import box
from robustsep.atoms.sets.budget import budgeted
from robustsep.atoms.sets.correlated import correlated
from robustsep.atoms.sets.ellipsoid import ellipsoid, sphere
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.errors import InputError


def _any_ellipsoid(shape: tuple[int, int], *, rho: Any = None, covariance: Any = None) -> Uncertainty:
    return ellipsoid(shape, rho=rho) if covariance is None else correlated(shape, rho=rho, covariance=covariance)


SETS: Family[Uncertainty] = Family(
    "uncertainty", {"box": box, "sphere": sphere, "ellipsoid": _any_ellipsoid, "budget": budgeted}
)


def uncertainty_named(name: Any, shape: tuple[int, int], options: Mapping[str, Any]) -> Uncertainty:
    """Make the sets around the rows of a matrix of this shape. A size that they cannot use is an error."""
    own = SETS.parameters[SETS.key(name)]
    for option in SETS.defaults:
        if option not in own and options.get(option) is not None:
            users = " or ".join(repr(other) for other, theirs in SETS.parameters.items() if option in theirs)
            raise InputError(f"{option} goes only with uncertainty={users}, not with {name!r}.")
    return SETS.make(name, options, shape)
