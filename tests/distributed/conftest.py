import logging

import numpy as np
import pytest


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes on loopback."""
    from distributed import LocalCluster

    where = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    any_port = {"dashboard_address": "127.0.0.1:0"}  # the scheduler serves its health there, dashboard or not
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=any_port, **where) as started:
        yield started


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="session")
def tall():
    """Rows far from the origin; labels that overlap; and labels that a plane separates."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16_000, 5))
    f = X @ rng.normal(size=5)
    X, f = X[abs(f) > 0.1] + 3, f[abs(f) > 0.1]
    return X, np.sign(f + rng.normal(size=len(f))), np.sign(f)
