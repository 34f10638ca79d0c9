"""Small seeded data sets that several test files share."""

import numpy as np
import scipy.sparse as sp
from sklearn import datasets

import robustsep as rs


def separable(seed=0, n=40, p=3):
    """Separable by a plane through the origin, so with and without an intercept."""
    rng = np.random.default_rng(seed)
    X, normal = rng.normal(size=(n, p)), rng.normal(size=p)
    y = np.where(X @ normal > 0, 1, -1)
    return X + 0.3 * np.outer(y, normal / np.linalg.norm(normal)), y


def overlapping(seed=0, n=60, p=3):
    rng = np.random.default_rng(seed)
    X, score = rng.normal(size=(n, p)), rng.normal(size=p)
    score = X @ score / np.linalg.norm(score)
    return X + 0.2, np.where(score + 0.8 * rng.normal(size=n) > 0.1, 1, -1)


def regression(seed=0, n=50, p=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) + 1 + 0.5 * rng.normal(size=n)


def three_classes(seed=0, n=45, p=3):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    return rng.normal(size=(n, p)) + 1.2 * rng.normal(size=(3, p))[y], y


def breast_cancer():
    return rs.Dataset(*datasets.load_breast_cancer(return_X_y=True))


def line(x, y, weights=None):
    """One feature."""
    return rs.Dataset(np.reshape(x, (-1, 1)), y, weights)


XOR = rs.Dataset([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])


def documents(n, p, words=12):
    rng = np.random.default_rng(5)
    X = sp.random_array((n, p), density=words / p, format="csr", random_state=rng)
    return rs.Dataset(X, rng.random(n) < 0.4, rng.uniform(0.5, 2, n))
