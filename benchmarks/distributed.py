"""Data larger than memory, and the logistic loss against dask-ml, on a local cluster of two workers.

python -m benchmarks.distributed [--rows N] [--race-rows N] [--features P] [--memory 1.5GB]
"""

import argparse
import logging
import statistics
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, get_worker, wait

import robustsep as rs

TOL, MAX_PASSES, TARGET_RATIO = 1e-4, 30, 2.0
BLOCK_ROWS = 100_000
PROBLEMS = {"hinge": ("soft_margin", {}), "logistic": ("erm", {"loss": "logistic"})}
# dask-ml's solvers stop by different rules, so each is given the fewest iterations that reach TOL.
PEER_SOLVERS = ("newton", "lbfgs", "admm")
ITERATIONS = (2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 20, 25, 32, 40, 60, 100)


def generated(rows: int, features: int) -> tuple[Any, Any]:
    """X and y. Nothing is stored: each pass makes each block again from its seed."""
    sizes = np.diff([*range(0, rows, BLOCK_ROWS), rows]).tolist()
    blocks = [dask.delayed(_block, nout=2)(seed, size, features) for seed, size in enumerate(sizes, 1)]
    X = da.concatenate([da.from_delayed(X, (size, features), float) for (X, _), size in zip(blocks, sizes)])
    return X, da.concatenate([da.from_delayed(y, (size,), bool) for (_, y), size in zip(blocks, sizes)])


def _block(seed: int, rows: int, features: int) -> tuple[Any, Any]:
    """Features with a common factor, and labels from a logistic model. The worker counts what it makes."""
    truth, rng = np.random.default_rng(0).normal(size=features), np.random.default_rng(seed)
    X = rng.random((rows, features))
    X += rng.random((rows, 1)) - 1
    worker = get_worker()
    worker.rows_made = getattr(worker, "rows_made", 0) + rows
    return X, X @ truth * (10 / np.sqrt(features)) + 0.5 + rng.logistic(size=rows) > 0


def rows_made(client: Client) -> int:
    return sum(client.run(lambda dask_worker: getattr(dask_worker, "rows_made", 0)).values())


@contextmanager
def cluster(memory: str) -> Iterator[Client]:
    options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health page takes any free port
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory, **options) as local,
        Client(local) as client,
    ):
        yield client


@contextmanager
def peak_memory(client: Client) -> Iterator[list[int]]:
    """The largest resident size seen of this process (client and scheduler), then of each worker."""
    processes = [psutil.Process(), *map(psutil.Process, client.run(lambda: psutil.Process().pid).values())]
    peaks, done = [0] * len(processes), threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peaks[:] = [max(peak, process.memory_info().rss) for peak, process in zip(peaks, processes)]

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def larger_than_memory(client: Client, rows: int, features: int, losses: list[str]) -> bool:
    size = f"{rows:,} x {features} ({8 * rows * features / 1e9:.1f} GB)"
    print(f"{size} to {TOL:g}, in at most {MAX_PASSES} passes")
    is_met = True
    for loss in losses:
        name, params = PROBLEMS[loss]
        before, began = rows_made(client), time.perf_counter()
        with peak_memory(client) as peaks:
            solution = rs.solve(name, rs.Dataset(*generated(rows, features)), tol=TOL, **params)
        seconds, passes = time.perf_counter() - began, (rows_made(client) - before) / rows
        is_met &= solution.certificate.ok and passes <= MAX_PASSES
        print(
            f"  {loss:9}{solution.status}, gap {solution.certificate.gap:.1e}, {passes:.1f} passes, "
            f"{seconds:.0f} s; peak memory: workers {max(peaks[1:]) / 1e9:.2f} GB, "
            f"client {peaks[0] / 1e9:.2f} GB",
            flush=True,
        )
        del solution
    return is_met


def race(client: Client, rows: int, features: int) -> bool:
    """Both start from blocks that the workers hold. dask-ml penalises the intercept, so neither has one."""
    X, y = dask.persist(*generated(rows, features))
    wait([X, y])

    def ours(tol: float) -> Any:
        return rs.solve("erm", rs.Dataset(X, y), loss="logistic", intercept=False, tol=tol)

    optimum = ours(1e-9).certificate.lower
    seconds = statistics.median(_timed(lambda: ours(TOL))[0] for _ in range(3))
    print(f"logistic loss, {rows:,} x {features}, to {TOL:g}\n  robustsep        {seconds:6.2f} s, certified")
    best = cap = 10 * seconds
    for solver in PEER_SOLVERS:
        theirs, iterations = _peer(solver, X, y, optimum, best)
        best = min(best, theirs)
        outcome = f"{iterations} iterations" if iterations else "or more: stopped short of the target"
        print(f"  dask-ml {solver:9}{theirs:6.2f} s, {outcome}", flush=True)
    print(f"  ratio to the fastest: {'at least ' * (best == cap)}{best / seconds:.1f} (target {TARGET_RATIO:g})")
    return best / seconds >= TARGET_RATIO


def _peer(solver: str, X: Any, y: Any, optimum: float, cap: float) -> tuple[float, int | None]:
    from dask_ml.linear_model import LogisticRegression

    seconds, sign = 0.0, 2.0 * y - 1
    for iterations in ITERATIONS:
        model = LogisticRegression(solver=solver, fit_intercept=False, max_iter=iterations, tol=1e-12)
        with warnings.catch_warnings(action="ignore"):
            seconds, w = _timed(lambda model=model: model.fit(X, y).coef_)
            objective = w @ w / 2 + da.logaddexp(0, -sign * (X @ w)).sum().compute()
            if objective - optimum <= TOL * objective:
                again = [_timed(lambda model=model: model.fit(X, y))[0] for _ in range(2)]
                return statistics.median([seconds, *again]), iterations
        if seconds > cap:
            break
    return max(seconds, cap), None


def _timed(work: Any) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the large problem; 0 skips it")
    parser.add_argument("--race-rows", type=int, default=1_000_000, help="of the race; 0 skips it")
    parser.add_argument("--features", type=int, default=50)
    parser.add_argument("--losses", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--memory", default="1.5GB", help="the limit of each worker")
    args = parser.parse_args()
    warnings.simplefilter("error", rs.AccuracyWarning)  # only a certified answer counts
    with cluster(args.memory) as client:
        met = [not args.rows or larger_than_memory(client, args.rows, args.features, args.losses)]
        met += [not args.race_rows or race(client, args.race_rows, args.features)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
