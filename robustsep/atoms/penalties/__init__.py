"""The penalties, by name. Each maker takes the Dataset."""

from collections.abc import Mapping
from typing import Any

from robustsep.atoms.family import Family
from robustsep.atoms.penalties.bounds import bounded
from robustsep.atoms.penalties.elastic_net import L1, L2, NO_PENALTY, elastic_net
from robustsep.atoms.penalties.group_lasso import group_lasso
from robustsep.atoms.penalties.nuclear import Nuclear
from robustsep.atoms.penalties.penalty import Penalty
from robustsep.data.dataset import Dataset

_SHARED: dict[str, Any] = {
    "l2": lambda data: L2,
    "l1": lambda data: L1,
    "elastic_net": elastic_net,
    "group_lasso": group_lasso,
}
PENALTIES: Family[Penalty] = Family("penalty", _SHARED | {"none": lambda data: NO_PENALTY})
MATRIX_PENALTIES: Family[Penalty] = Family(
    "penalty", _SHARED | {"nuclear": lambda data: Nuclear(), "none": lambda data: NO_PENALTY}
)


def penalty_within_bounds(name: Any, bounds: Any, options: Mapping[str, Any], data: Dataset) -> Penalty:
    """Make the penalty of that name, with any limits on the weights."""
    return bounded(PENALTIES.make(name, options, data), bounds, data.p)
