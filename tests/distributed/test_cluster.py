"""On a cluster of two worker processes."""

import json
import os
import signal
import socket

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from joblib import parallel_config

import robustsep as rs
from robustsep.cli import main
from robustsep.data.remote import RemoteMatrix

da = pytest.importorskip("dask.array", reason="Dask is not installed")
pytest.importorskip("distributed", reason="Dask's distributed scheduler is not installed")


@pytest.mark.parametrize(
    ("name", "params", "layout"),
    [
        ("soft_margin", {}, np.asarray),
        ("erm", {"loss": "logistic"}, sp.csr_array),
        ("robust_soft_margin", {"rho": 0.1}, np.asarray),
        ("hard_margin", {}, np.asarray),
    ],
)
def test_the_same_certified_objective_as_in_memory(client, tall, name, params, layout):
    X, y = tall[0], tall[2 if name == "hard_margin" else 1]
    held = da.from_array(X, (5000, -1)).map_blocks(layout).persist()
    solution, local = (rs.solve(name, rs.Dataset(rows, y), **params) for rows in (held, X))
    assert solution.status == "optimal" and solution.certificate.proved
    assert solution.objective == pytest.approx(local.objective, rel=2e-6)
    assert solution.data.X.passes <= 30


def test_cross_validation_spreads_over_the_workers(client, tall):
    data = rs.Dataset(tall[0][:300], tall[1][:300])

    def which_process(model, X, y):
        return os.getpid()

    with parallel_config(backend="dask"):
        spread = rs.cross_validate("soft_margin", data, C=[0.01, 1], cv=4, n_jobs=-1)
        places = rs.cross_validate("soft_margin", data, C=[1], cv=8, n_jobs=-1, scoring=which_process)
    local = rs.cross_validate("soft_margin", data, C=[0.01, 1], cv=4)
    assert spread.certified and np.allclose(spread.scores, local.scores)
    assert np.allclose(spread.objectives, local.objectives, rtol=2e-6)
    assert set(places.scores.ravel()) <= set(client.run(os.getpid).values())


def test_workers_can_cross_validate_rows_that_they_hold(client, tall):
    X, y, _ = tall
    options = {"C": [1.0], "cv": 2, "refit": False}
    with parallel_config(backend="dask"):
        spread = rs.cross_validate("soft_margin", rs.Dataset(da.from_array(X, 8000), y), n_jobs=-1, **options)
    local = rs.cross_validate("soft_margin", rs.Dataset(X, y), **options)
    assert spread.certified and np.allclose(spread.objectives, local.objectives, rtol=2e-6)


def test_the_command_line_runs_on_the_scheduler_given(cluster, tall, tmp_path, capsys):
    X, y, _ = tall
    frame = pd.DataFrame(X, columns=list("abcde")).assign(kind=y)
    (folder := tmp_path / "parts").mkdir()
    frame[:9000].to_parquet(folder / "0.parquet")
    frame[9000:].to_parquet(folder / "1.parquet")
    scheduler = ["--scheduler", cluster.scheduler_address]
    for line in (["solve", "soft_margin", str(folder)], ["cv", "soft_margin", "moons", "--C", "1,2"]):
        before = cluster.scheduler.n_tasks
        assert main([*line, "--json", *scheduler]) == 0
        assert cluster.scheduler.n_tasks > before
        answer = json.loads(capsys.readouterr().out)
        if line[0] == "solve":
            assert answer["objective"] == pytest.approx(rs.solve(line[1], rs.Dataset(X, y)).objective, rel=2e-6)
    assert main(["solve", "soft_margin", "moons", *scheduler]) == 2
    assert "needs a folder" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_is_bad_input(tmp_path, capsys):
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["solve", "soft_margin", str(tmp_path), "--scheduler", address]) == 2
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err


def test_the_right_answer_after_a_worker_is_killed_in_mid_pass(client, tall, tmp_path, monkeypatch):
    X, y, _ = tall
    data = rs.Dataset(da.from_array(X, (2000, -1)).map_blocks(np.copy).persist(), y)
    workers, mark, each = set(client.run(os.getpid).values()), str(tmp_path / "killed"), RemoteMatrix.each

    def with_a_death_in_the_fourth_pass(matrix, function, *arguments):
        def dying(*block):
            if os.getpid() in workers:
                try:
                    with open(mark, "x") as file:
                        file.write(str(os.getpid()))
                except FileExistsError:
                    return function(*block)
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*block)

        return each(matrix, dying if len(matrix.visits) == 3 else function, *arguments)

    monkeypatch.setattr(RemoteMatrix, "each", with_a_death_in_the_fourth_pass)
    solution = rs.solve("soft_margin", data)
    assert int((tmp_path / "killed").read_text()) in workers - set(client.run(os.getpid).values())
    assert solution.status == "optimal" and solution.certificate.proved
    assert solution.objective == pytest.approx(rs.solve("soft_margin", rs.Dataset(X, y)).objective, rel=2e-6)
