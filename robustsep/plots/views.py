"""How rows of any dimension become points on a page."""

from dataclasses import dataclass, field

import numpy as np

from formulations.arrays import Array, Matrix
from formulations.dataset import Dataset
from robustsep.plots.style import plain

SAMPLE = 2000  # rows that choose a direction


@dataclass(frozen=True, eq=False)
class View:
    """The rows as `points`. A row x lands at x @ basis + shift, unless the view is of a kernel's feature space.

    In the picture f(z) = normal·z + offset, where there is a plane.
    """

    points: Array
    xlabel: str
    ylabel: str
    basis: Array | None = None
    shift: Array = field(default_factory=lambda: np.zeros(2))
    normal: Array | None = None
    offset: float = 0.0
    is_projection: bool = False

    def place(self, x: Matrix) -> Array:
        return np.asarray(x @ self.basis) + self.shift


def feature_label(data: Dataset, j: int) -> str:
    return plain(data.feature_names[j]) if data.feature_names else "x" + "₁₂"[j] * (data.p > 1)


def plain_view(data: Dataset, w: Array | None = None, b: float = 0.0) -> View:
    """One or two features, as they are."""
    basis = np.eye(data.p, 2)
    labels = feature_label(data, 0), feature_label(data, 1) if data.p == 2 else ""
    return View(np.asarray(data.X @ basis), *labels, basis, normal=None if w is None else w @ basis, offset=b)


def plane_view(data: Dataset, w: Array, b: float) -> View:
    """Seen edge on, the plane is a line, and every row keeps its true distance from it."""
    if data.p <= 2:
        return plain_view(data, w, b)
    length = np.hypot.reduce(w)
    basis = basis_along(data.X, w)
    shift, label = np.array([b / length, 0]), "projection: distance from the plane, along w"
    points = np.asarray(data.X @ basis) + shift
    return View(points, label, "leading direction across w", basis, shift, np.array([length, 0]), 0.0, True)


def means_view(data: Dataset, codes: Array) -> View:
    """For an answer with no plane: along the line that joins the first two classes' means."""
    if data.p <= 2:
        return plain_view(data)
    contrast = (codes == 1) / max((codes == 1).sum(), 1) - (codes == 0) / max((codes == 0).sum(), 1)
    basis = basis_along(data.X, data.X.T @ contrast)
    labels = "projection: along the difference of the class means", "leading direction across it"
    return View(np.asarray(data.X @ basis), *labels, basis, is_projection=True)


def basis_along(X: Matrix, direction: Array) -> Array:
    """Two orthonormal columns: the direction, and the one across it in which the rows spread most."""
    first = unit(direction) if direction.any() else np.eye(1, len(direction))[0]
    rows = X[sample_rows(X.shape[0], SAMPLE)]
    second = across(np.random.default_rng(0).normal(size=len(first)), first)
    for _ in range(30):  # power iteration, which leaves a sparse X sparse
        heights = rows @ second
        pull = rows.T @ unit(heights - heights.mean())
        if np.hypot.reduce(pull - (pull @ first) * first) <= 1e-12 * np.hypot.reduce(pull):
            break  # the rows lie on a line
        second = across(pull, first)
    return np.column_stack([first, second * np.sign(second[abs(second).argmax()])])


def across(v: Array, first: Array) -> Array:
    for _ in range(2):  # once leaves rounding behind when v is nearly parallel
        v = unit(v - (v @ first) * first)
    return v


def unit(v: Array) -> Array:
    return v / (np.hypot.reduce(v) or 1.0)


def sample_rows(n: int, most: int) -> Array:
    return np.arange(n) if n <= most else np.sort(np.random.default_rng(0).choice(n, most, replace=False))
