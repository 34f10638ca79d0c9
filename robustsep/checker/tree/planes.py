"""Whether a user's tree shows that its scores are X @ w + b, so that `w` and `b` may predict."""

from typing import NamedTuple

import numpy as np

from robustsep.atoms.tree.exponential import Exp, Logistic
from robustsep.atoms.tree.piecewise import POS, NonPositive
from robustsep.checker.tree.affine import ONE
from robustsep.checker.tree.lifting import Form
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task

CLOSE = 1e-9  # relative


class Scores(NamedTuple):
    """Row `rows[k]` of the form holds `factors[k]` times the score of the data's row `owners[k]`."""

    rows: Array
    owners: Array
    factors: Array


def shows_plane(form: Form | None, data: Dataset, task: Task) -> bool:
    """Say whether every row's X @ w + b is in the tree, with no other variable that adds to it."""
    if form is None:
        return False
    columns = {variable.name(): places for variable, places in form.columns.items()}
    if "w" not in columns or task is Task.UNLABELLED:
        return False
    count = int(data.y.max()) + 1 if task is Task.MANY_CLASSES else 1
    w, b = columns["w"], columns.get("b", np.arange(0))
    if w.squeeze().shape != np.empty((count, data.p), bool).squeeze().shape or b.size not in (0, count) or w.min() < 0:
        return False
    is_other = form.is_variable.copy()
    is_other[np.r_[w.ravel(), b.ravel()]] = False
    for k, weights in enumerate(w.reshape(count, -1)):
        scores = scores_in(form, data, weights, b.ravel()[k : k + 1])
        if scores is None or _has_other_part(form, scores, is_other):
            return False
        if task is Task.TWO_CLASSES and _faces_away(form, scores, data.y):
            return False
        if task is Task.REGRESSION and not _aims_at_targets(form, scores, data.y):
            return False
    return True


def scores_in(form: Form, data: Dataset, w: Array, b: Array) -> Scores | None:
    """Find the rows that are multiples of a data row's score, by their values at random planes. All must be found."""
    probes = np.random.default_rng(0).uniform(1, 2, (3, data.p + 1))
    largest = np.ravel(abs(data.X).max(axis=0).toarray() if data.is_sparse else abs(data.X).max(axis=0))
    probes[:, :-1] /= np.where(largest > 0, largest, 1)
    wanted = data.X @ probes[:, :-1].T + (probes[:, -1] if len(b) else 0)
    x = np.zeros((3, form.width))
    x[:, w] = probes[:, :-1]
    x[:, b] = probes[:, -1:][:, : len(b)]
    held = np.stack([form.matrix.near(probe) for probe in x], axis=1)
    owners = np.flatnonzero(wanted.any(axis=1))
    rows = np.flatnonzero(held.any(axis=1))
    if not len(owners) or not len(rows):
        return None
    theirs, ours = _directions(wanted[owners]), _directions(held[rows])
    if not _nearest(theirs, ours)[1].all():
        return None
    nearest, is_match = _nearest(ours, theirs)
    is_match &= rows > 0  # the objective may hold any sum of scores
    owner_of = np.full(form.matrix.height, -1)
    owner_of[rows[is_match]] = owners[nearest[is_match]]
    for term in form.terms:  # equal rows of the data are told apart by their order
        places = term.slopes.ravel()
        if len(places) == data.n and (owner_of[places[owners]] >= 0).all():
            is_in_order = abs(_directions(held[places[owners]]) - theirs).max() <= CLOSE
            owner_of[places[owners]] = owners if is_in_order else owner_of[places[owners]]
    rows = np.flatnonzero(owner_of >= 0)
    own = wanted[owner_of[rows]]
    return Scores(rows, owner_of[rows], (held[rows] * own).sum(axis=1) / (own * own).sum(axis=1))


def multipliers_by_row(form: Form, data: Dataset, task: Task, v: Array) -> Array | None:
    """Return the lectures' α, where each row's score has its own multipliers."""
    columns = {variable.name(): places.ravel() for variable, places in form.columns.items()}
    scores = None if task is Task.MANY_CLASSES else scores_in(form, data, columns["w"], columns.get("b", np.arange(0)))
    if scores is None or len(np.unique(scores.owners)) < data.n:
        return None
    pulls = -np.bincount(scores.owners, scores.factors * v[scores.rows], data.n)
    return pulls * data.y if task is Task.TWO_CLASSES else pulls


def _directions(values: Array) -> Array:
    values = values / abs(values).max(axis=1, keepdims=True)
    return values * np.where(values[:, :1] < 0, -1, 1)


def _nearest(points: Array, among: Array) -> tuple[Array, Array]:
    """Return each point's nearest neighbour by a linear key, and whether that is the same point."""
    key = np.array([1.0, 0.37, 0.61])
    order = np.argsort(among @ key)
    keys = (among @ key)[order]
    nearest = order[np.searchsorted((keys[1:] + keys[:-1]) / 2, points @ key)]
    return nearest, abs(among[nearest] - points).max(axis=1) <= CLOSE


def _has_other_part(form: Form, scores: Scores, is_other: Array) -> bool:
    """Say whether another variable adds to the scores, as an intercept of another name or a further feature does.

    A slack belongs to one row. A shared margin tightens every row alike, whichever sign the score has there.
    """
    block = form.matrix.take(scores.rows)
    block = block.entries(is_other[block.columns])
    coefficients = block.ball[0]

    def varies(values: Array) -> Array:
        first = np.zeros(form.width)
        first[block.columns] = values
        return np.bincount(block.columns, values != first[block.columns], form.width) > 0

    is_shared = np.bincount(block.columns, minlength=form.width) > 2
    is_margin = ~varies(np.sign(coefficients)) & varies(np.sign(coefficients * scores.factors[block.rows]))
    return bool(((is_shared | (len(scores.rows) <= 2)) & varies(scores.owners[block.rows]) & ~is_margin).any())


def _faces_away(form: Form, scores: Scores, y: Array) -> bool:
    """Say whether every row is charged for a large y f(x), so that the positives are on the negative side."""
    is_charged = np.zeros(form.matrix.height, bool)
    for term in form.terms:
        is_charged[term.slopes] = term.rule in (POS, NonPositive(), Logistic(), Exp())
    return bool((is_charged[scores.rows] & (scores.factors * y[scores.owners] > 0)).all())


def _aims_at_targets(form: Form, scores: Scores, y: Array) -> bool:
    """Say whether the scores are compared with y itself, or with a tube about it."""
    offsets = form.matrix.near(np.eye(1, form.width, ONE)[0])[scores.rows] / scores.factors
    if not offsets.any():
        return True
    misses = np.where(offsets == 0, 0.0, offsets + y[scores.owners])
    return bool(abs(np.bincount(scores.owners, misses)).max() <= CLOSE * abs(y).max())
