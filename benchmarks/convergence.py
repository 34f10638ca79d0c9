"""Draw the second lecture's two figures: objective against time, and test accuracy against time.

python -m benchmarks.convergence DATA_FOLDER PICTURE

Each marker is one whole fit at one tolerance, since most peers do not show their iterates.
"""

import argparse
import time
import warnings
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

import robustsep as rs
from benchmarks.contest import Peer
from benchmarks.datasets import Data
from benchmarks.peers.linear import contest

LOSSES = ("hinge", "squared_hinge")
STYLES = [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D"), ("#E69F00", "v"), ("#56B4E9", "P")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("picture")
    parser.add_argument("--dataset", default="imdb")
    arguments = parser.parse_args()
    X, y = Data(arguments.folder)(arguments.dataset)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) * 4 // 5])
    figure = Figure(figsize=(10, 7), layout="constrained")
    for loss, axes in zip(LOSSES, figure.subplots(2, 2, sharex=True).T):
        draw(axes, arguments.dataset, loss, (X[train], y[train]), (X[test], y[test]))
    figure.savefig(arguments.picture, dpi=90)


def draw(axes: Any, dataset: str, loss: str, train: Any, test: Any) -> None:
    race = contest("", dataset, loss, "l2")
    peers = [peer for peer in race.peers if peer.takes(train[0])]

    def fit(X: Any, y: Any, tol: float) -> Any:
        return rs.solve("erm", rs.Dataset(X, y), tol=tol, **race.params).w

    objective = race.peers[0].objective
    optimum = rs.solve("erm", rs.Dataset(*train), tol=1e-8, **race.params).certificate.lower
    ours = Peer("robustsep, certified", fit, objective, [0.5, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5])
    for peer, (colour, marker) in zip([ours, *peers], STYLES):
        points = []
        for tolerance in peer.tolerances:
            seconds, w = min((timed(peer, train, tolerance) for _ in range(3)), key=lambda pair: pair[0])
            accuracy = 100 * np.mean(np.sign(test[0] @ np.ravel(w)) == test[1])
            points.append((seconds, objective(*train, w) / optimum - 1, accuracy))
            if points[-1][1] < 1e-5 or seconds > 2:
                break
        seconds, *measures = np.array(sorted(points)).T
        for ax, measure in zip(axes, measures):
            ax.plot(seconds, measure, color=colour, marker=marker, label=peer.name)
    axes[0].set(
        title=f"{dataset}, {loss.replace('_', ' ')}",
        xscale="log",
        yscale="log",
        ylabel="objective above the optimum, relative",
    )
    axes[1].set(xlabel="seconds", ylabel="test accuracy, %")
    axes[1].xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")
    axes[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1.08), ncols=2, frameon=False)


def timed(peer: Peer, train: Any, tolerance: float) -> tuple[float, Any]:
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        w = peer.fit(*train, tolerance)
    return time.perf_counter() - began, w


if __name__ == "__main__":
    main()
