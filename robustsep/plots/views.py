"""How rows of any dimension become points on a page."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import norm  # unlike NumPy's, it cannot overflow

from robustsep.data.arrays import Array, Matrix
from robustsep.data.dataset import Dataset
from robustsep.modelling.kernels import Gram
from robustsep.plots.style import plain

SAMPLE = 2000  # rows that choose a direction


@dataclass(frozen=True, eq=False)
class View:
    """The rows as `points`. Moving a row by u moves its point by u @ basis.

    In the picture f(z) = normal·z + offset, where there is a plane.
    """

    points: Array
    xlabel: str
    ylabel: str
    basis: Array | None = None
    normal: Array | None = None
    offset: float = 0.0
    is_projection: bool = False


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
    length = norm(w)
    basis = basis_along(data.X, w)
    shift, label = np.array([b / length, 0]), "projection: distance from the plane, along w"
    points = np.asarray(data.X @ basis) + shift
    return View(points, label, "leading direction across w", basis, np.array([length, 0]), 0.0, True)


def means_view(data: Dataset, codes: Array) -> View:
    """For an answer with no plane: along the line that joins the first two classes' means."""
    if data.p <= 2:
        return plain_view(data)
    contrast = (codes == 1) / max((codes == 1).sum(), 1) - (codes == 0) / max((codes == 0).sum(), 1)
    basis = basis_along(data.X, data.X.T @ contrast)
    labels = "projection: along the difference of the class means", "leading direction across it"
    return View(np.asarray(data.X @ basis), *labels, basis, is_projection=True)


def scores_view(data: Dataset, scores: Array) -> View:
    """For a curved boundary in many features: the score, against the rows' leading direction."""
    heights = data.X @ leading_direction(data.X, np.zeros(data.p))
    labels = "projection: the score f(x)", "leading direction of the features"
    return View(np.column_stack([scores, heights]), *labels, normal=np.array([1.0, 0]), is_projection=True)


def feature_space_view(gram: Gram, codes: Array, alpha: Array, b: float | None) -> View:
    """The rows φ(xᵢ), with the plane of w = Σ αᵢyᵢφ(xᵢ) seen edge on; with no b, there is no plane."""
    phi = np.pad(gram.features(), ((0, 0), (0, 2)))
    w = alpha * (2 * codes - 1) @ phi
    view = plane_view(Dataset(phi), w, b) if b is not None and w.any() else means_view(Dataset(phi), codes)
    return replace(view, xlabel="projection of feature space")


def classes_view(data: Dataset, W: Array, is_voting: bool = False) -> tuple[View, bool]:
    """The two directions in which the classes' scores differ most, and whether they differ in no other."""
    if data.p <= 2:
        return plain_view(data), True
    _, sizes, directions = np.linalg.svd(W if is_voting else W - W.mean(axis=0), full_matrices=False)
    rank = (sizes > 1e-9 * sizes[0]).sum()
    basis = directions[:2].T if rank > 1 else basis_along(data.X, directions[0])
    labels = "projection: leading direction of W", "second direction of W" if rank > 1 else "across it"
    return View(np.asarray(data.X @ basis), *labels, basis, is_projection=True), rank <= 2


def class_scores_view(scores: Array) -> View:
    """The two directions in which the rows' scores spread most, for a model that has no direction in the features."""
    centred = scores - scores.mean(axis=0)
    directions = np.linalg.eigh(centred.T @ centred)[1]
    return View(centred @ directions[:, :-3:-1], "projection: leading direction of the scores", "second direction")


def basis_along(X: Matrix, direction: Array) -> Array:
    """Two orthonormal columns: the direction, and the one across it in which the rows spread most."""
    first = unit(direction) if direction.any() else np.eye(1, len(direction))[0]
    return np.column_stack([first, leading_direction(X, first)])


def leading_direction(X: Matrix, first: Array) -> Array:
    rows = X[sample_rows(X.shape[0], SAMPLE)]
    second = across(np.random.default_rng(0).normal(size=len(first)), first)
    for _ in range(30):  # power iteration, which leaves a sparse X sparse
        heights = rows @ second
        pull = rows.T @ unit(heights - heights.mean())
        if norm(pull - (pull @ first) * first) <= 1e-12 * norm(pull):
            break  # the rows lie on a line
        second = across(pull, first)
    return second * np.sign(second[abs(second).argmax()])


def across(v: Array, first: Array) -> Array:
    for _ in range(2):  # once leaves rounding behind when v is nearly parallel
        v = unit(v - (v @ first) * first)
    return v


def unit(v: Array) -> Array:
    return v / (norm(v) or 1.0)


def sample_rows(n: int, most: int) -> Array:
    return np.arange(n) if n <= most else np.sort(np.random.default_rng(0).choice(n, most, replace=False))
