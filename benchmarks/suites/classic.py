"""The races that release 0.1.0 was measured on, with the same rows and peers, so that releases can be compared."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.contest import Contest
from benchmarks.datasets import Data
from benchmarks.peers import conic, kernels, linear, multiclass

DENSE = ("magic04", "skin", "raw spambase", "fashion", "overlapping 500000x54")
LARGEST = "text 677399x47236"
SPARSE = ("a9a", "w8a", "imdb", LARGEST)
KERNELS: dict[str, dict[str, float]] = {
    "magic04": {"C": 10, "gamma": 0.1},
    "a9a": {"C": 1, "gamma": 0.05},
    "fashion": {"C": 10, "gamma": 0.01},
    "cpu_act": {"C": 100, "gamma": 0.05, "epsilon": 1},
}
LATER_PEERS = ("celer", "cyanure")


def contests(data: Data) -> Iterator[Contest]:
    for contest in (*_conic(data), *_linear(), *_others()):
        peers = [peer for peer in contest.peers if not peer.name.startswith(LATER_PEERS)]
        if contest.dataset == LARGEST:  # Snap ML wins at that size, so let it set the others' time limit
            yield replace(contest, peers=sorted(peers, key=lambda peer: peer.name != "Snap ML"), cap=25)
        else:
            yield replace(contest, peers=peers)


def _conic(data: Data) -> Iterator[Contest]:
    for dataset in ("separable 100000x20", "separable 20000x200"):
        for name in ("hard_margin", "sphere", "box", "convex_hull"):
            yield conic.contest("hard margin, sphere, box, hull", dataset, name, name, {})
    row = "slack LP and its kin"
    for dataset in ("magic04", "a9a", "overlapping 100000x20"):
        yield conic.contest(row, dataset, "slack LP", "slack_lp", {})
        yield conic.contest(row, dataset, "spheres", "robust_soft_margin", {"uncertainty": "sphere", "rho": 0.1})
        yield conic.contest(row, dataset, "boxes", "robust_soft_margin", {"uncertainty": "box", "rho": 0.01})
        yield conic.contest(row, dataset, "L1 hinge", "erm", {"penalty": "l1"})
        y = data(dataset)[1]
        mu = 1.2 / min(np.sum(y > 0), np.sum(y < 0))  # small enough to keep the reduced hulls apart
        yield conic.contest(row, dataset, "reduced hull", "reduced_hull", {"mu": mu})
    yield conic.contest("lecture size", "overlapping 200x2", "soft margin", "soft_margin", {})
    yield conic.contest("lecture size", "separable 200x2", "hard margin", "hard_margin", {})
    yield conic.contest("lecture size", "separable 200x2", "box", "box", {})


def _linear() -> Iterator[Contest]:
    for dataset in (*DENSE, *SPARSE):
        if dataset in DENSE:
            yield linear.contest("hinge, dense", dataset, "hinge", "l2", lead=30)
        else:
            yield linear.contest("hinge, sparse", dataset, "hinge", "l2", named_peer="LIBLINEAR -s 3")
        for penalty in ("l2", "l1"):
            for loss in ("logistic", "squared_hinge"):
                yield linear.contest(f"{loss.replace('_', ' ')}, {penalty.upper()}", dataset, loss, penalty)
    for dataset in ("cpu_act", "raw cpu_act"):
        yield linear.contest("SVR", dataset, "epsilon_insensitive", "l2")
    for C in (0.01, 100.0):
        for dataset in ("raw magic04", "overlapping 30000x300", "a9a", "text 50000x20000"):
            for loss in ("hinge", "logistic"):
                yield linear.contest("other C and shapes", dataset, loss, "l2", C, label=f"{loss}, C = {C:g}")


def _others() -> Iterator[Contest]:
    for loss in ("crammer_singer", "multinomial"):
        for dataset in ("letter", "news20"):
            yield multiclass.contest("multi-class", dataset, loss)
        for dataset in ("dna", "satimage"):
            yield multiclass.contest("nuclear norm", dataset, loss, penalty="nuclear")
    for dataset, params in KERNELS.items():
        yield kernels.contest("kernel", dataset, params)
