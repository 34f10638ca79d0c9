"""What a model was fitted to solve, without the data."""

from dataclasses import dataclass
from typing import Any

from robustsep.data.tasks import Task


@dataclass(frozen=True, eq=False)
class Statement:
    """A formulation's name and parameters, and the number of rows. Error bars by row are withheld."""

    formulation: str
    params: dict[str, Any]
    task: Task
    rows: int
