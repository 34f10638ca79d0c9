"""Seeded data for the multi-class tests, and the objective written out plainly."""

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

import robustsep as rs

LOSSES = ("crammer_singer", "multinomial")
PENALTIES = ("l2", "l1", "elastic_net", "nuclear")
MODELS = [(loss, penalty) for loss in LOSSES for penalty in PENALTIES]


def blobs(n=45, p=4, K=3, seed=0, spread=1.2, weighted=True):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % K
    X = rng.normal(size=(K, p))[y] * spread + rng.normal(size=(n, p)) + 0.5
    return rs.Dataset(X, y, rng.uniform(0.5, 2, n) if weighted else None)


def documents(n=1500, p=3000, K=5, words=45, seed=0):
    """Sparse rows of unit length, in which each class has words that it favours."""
    rng = np.random.default_rng(seed)
    y = rng.integers(K, size=n)
    columns = (p * rng.random((n, words)) ** 2).astype(int)
    columns = np.where(rng.random((n, words)) < 0.15, (columns // K * K + y[:, None]) % p, columns)
    X = sp.csr_array((rng.random(n * words), columns.ravel(), np.arange(n + 1) * words), shape=(n, p))
    return rs.Dataset(X / np.sqrt(words / 3), y)


def value(data, W, b, C=1.0, loss="crammer_singer", penalty="l2"):
    f, own = data.X @ W.T + b, np.eye(len(W))[data.y]
    highest = logsumexp(f, axis=1) if loss == "multinomial" else (1 - own + f).max(axis=1)
    l1, l2 = abs(W).sum(), (W * W).sum() / 2
    R = {"l2": l2, "l1": l1, "elastic_net": (l1 + l2) / 2, "nuclear": np.linalg.norm(W, "nuc")}[penalty]
    return R + C * data.sample_weight @ (highest - (own * f).sum(axis=1))


def solve(data, solver="native", **params):
    solution = rs.solve("multiclass", data, solver=solver, **params)
    assert solution.status == "optimal" and solution.certificate.proved, solution
    return solution
