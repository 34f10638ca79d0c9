"""Seeded data for the kernel tests."""

import numpy as np
import scipy.sparse as sp

import robustsep as rs

NAMES = ("kernel_svm", "kernel_svr", "one_class")


def sample(name="kernel_svm", n=40, p=2, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    signal = np.sin(2 * X[:, 0]) + X[:, -1] ** 2 - 1 + noise * rng.normal(size=n)
    return rs.Dataset(X + 1.5 * (name == "one_class"), signal > 0 if name == "kernel_svm" else signal)


def sparse_sample(n, p, terms, seed=0):
    rng = np.random.default_rng(seed)
    X = sp.csr_array((rng.random(n * terms), (np.repeat(np.arange(n), terms), rng.integers(p, size=n * terms))))
    return rs.Dataset(X, X @ rng.normal(size=X.shape[1]) + 0.3 * rng.normal(size=n) > 0)


def assert_agree(first, second):
    """Both are optimal, so their intervals hold the same number."""
    assert first.status == second.status == "optimal"
    assert max(first.certificate.lower, second.certificate.lower) <= min(
        first.certificate.upper, second.certificate.upper
    ) + 1e-12 * abs(first.objective)
