"""How the bounds closed during a solve."""

from typing import NamedTuple


class Step(NamedTuple):
    """Bounds at one moment. Unless `checked`, they are the solver's own estimates."""

    seconds: float
    lower: float
    upper: float
    checked: bool = False
