"""The smallest ball that holds every row. A new row's score is how far inside the ball it lies."""

from __future__ import annotations

from typing import Any

import numpy as np

from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import require_memory
from robustsep.data.tasks import Task
from robustsep.modelling.building import cp
from robustsep.modelling.formulation import Formulation

BOUNDARY_WIDTH = 1e-9  # of the radius, so that rounding leaves no row on the sphere outside


def primal(data: Dataset) -> cp.Problem:
    """min  r   s.t.   ‖xᵢ − c‖₂ ≤ r"""
    require_memory(400 * data.n * data.p, "The enclosing ball", "one_class takes large sparse data.")
    centre = cp.Variable(data.p, name="centre")
    radius = cp.Variable(name="radius")
    distances = cp.norm(dense(data.X) - cp.reshape(centre, (1, data.p), order="C"), 2, axis=1)
    return cp.Problem(cp.Minimize(radius), [(distances <= radius).set_label("inside")])


def scores(X: Matrix, variables: dict[str, Any]) -> Array:
    return variables["radius"] * (1 + BOUNDARY_WIDTH) - np.linalg.norm(dense(X) - variables["centre"], axis=1)


FORMULATION = Formulation(
    "enclosing_ball",
    primal,
    multipliers={"inside": "alpha"},
    task=Task.UNLABELLED,
    summary="the smallest ball round the rows",
    scores=scores,
)
