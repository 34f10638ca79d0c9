"""Seeded hard problems whose answers are known by construction, for the floats as stored.

The rows are points u of an integer lattice, and row i lies at the level aᵀuᵢ for an integer normal a with
a₀ = 1. Positives have levels of at least `gap`, and negatives of at most −`gap`. A wide simplex of
positives at `gap` faces one negative at −`gap`, over its centroid. Tilting the plane would narrow the band,
so aᵀu = 0 is the best plane in every norm. Offsets and units are then applied without rounding.

    kind      the construction                                       verdict
    apart     as above                                               strict
    touching  gap = 0                                                weak
    crossed   with crosses in the band: two positives and two        none
              negatives with one midpoint, which cost 4 at the least
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

VERDICTS = {"apart": "strict", "touching": "weak", "crossed": "none"}


@dataclass(frozen=True)
class Case:
    """A problem with its status and optimum. `objective` is None where it is infeasible."""

    name: str
    X: np.ndarray
    y: np.ndarray
    formulation: str
    params: dict
    status: str
    objective: float | None


@dataclass(frozen=True)
class Generated:
    name: str
    X: np.ndarray
    y: np.ndarray
    verdict: str
    off_plane: np.ndarray  # the rows that the best plane, strict or weak, does not touch
    cases: list[Case]


def generate(seed: int, most_rows: int = 2000, most_features: int = 30) -> Generated:
    """One data set, and the problems on it whose answers are known."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(list(VERDICTS), p=[0.5, 0.2, 0.3])
    p = round(math.exp(rng.uniform(0, math.log(most_features))))
    n = round(math.exp(rng.uniform(math.log(8), math.log(most_rows))))
    bits = int(rng.choice([8, 12, 20, 27, 34, 40]))  # the gap is about 2^−bits of the data's width
    gap, crosses = int(kind != "touching"), int(rng.integers(1, 4)) * (kind == "crossed")
    normal = np.r_[1, rng.integers(-3, 4, p - 1)]
    is_degenerate = rng.random() < 0.4
    along, levels, y = _rows(rng, n, p, 2**bits, gap, crosses, is_degenerate)
    lattice = np.column_stack([levels - along @ normal[1:], along])
    X, units, traits = _in_units(rng, lattice)
    order, columns = rng.permutation(len(y)), rng.permutation(X.shape[1])
    X, y = np.ascontiguousarray(X[order][:, columns]), y[order] * rng.choice([-1, 1])
    traits = [kind, f"{len(y)}x{X.shape[1]}", f"width 2^{bits}", *["degenerate"] * is_degenerate, *traits]
    name = f"seed {seed} ({', '.join(traits)})"
    w = [int(entry) / unit for entry, unit in zip(normal, units)]
    cases = [
        Case(f"{name}/{formulation}", X, y, formulation, params, *_answer(objective))
        for formulation, params, objective in [*_optima(rng, w, gap, crosses), *_at_tiny_cost(rng, X, y)]
    ]
    return Generated(name, X, y, VERDICTS[kind], np.flatnonzero(levels[order] * (crosses == 0)), cases)


def stored_cases() -> list[Case]:
    """The problems of hard_cases.json."""
    from sklearn import datasets

    cases = []
    for case in json.loads(Path(__file__).with_name("hard_cases.json").read_text()):
        if "dataset" in case:
            X, y = getattr(datasets, case["dataset"])(return_X_y=True)
            kept = np.isin(y, list(case["classes"].values()))
            case |= {"X": X[kept], "y": np.where(y[kept] == case["classes"]["positive"], 1, -1)}
        X, y = np.array(case["X"], dtype=float), np.array(case["y"])
        objective = case["objective"] if case["status"] == "optimal" else None
        cases.append(Case(case["name"], X, y, case["formulation"], case["params"], case["status"], objective))
    return cases


def _rows(rng: Any, n: int, p: int, width: int, gap: int, crosses: int, is_degenerate: bool) -> tuple[Any, Any, Any]:
    """Each row's last p − 1 coordinates, which move it along the plane, its level and its label."""
    simplex = width * np.vstack([np.eye(p - 1, dtype=int), -np.ones((1, p - 1), dtype=int)])
    along = [simplex, np.zeros((1, p - 1), dtype=int)]
    levels, y = [gap] * p + [-gap], [1] * p + [-1]
    for cross in range(crosses):  # the first is so nearly upright that no tilted plane can hold it
        middle, arm, other = rng.integers(-width // 2, width // 2, (3, p - 1))
        middle, arm = (middle, arm) if cross else (0 * middle, np.arange(p - 1) == 0)
        along.append(middle + np.array([arm * 1, arm * -1, other, -other]))
        levels, y = [*levels, gap, -gap, 0, 0], [*y, 1, 1, -1, -1]
    count = max(n - len(y), 2)
    count += (count + len(y)) % 2
    # Equal classes have a known optimum at a tiny C too.
    labels = np.where(np.arange(count) < max((count - sum(y)) // 2, 1), 1, -1)
    beyond = np.floor(float(width) ** rng.random(count) if rng.random() < 0.5 else rng.uniform(1, width, count))
    others = rng.integers(-width, width, (count, p - 1))
    if is_degenerate:  # more rows on the margin, and repeated rows
        beyond[(rng.random(count) < 0.3) & bool(gap)] = 0
        copied = np.where(rng.random(count) < 0.3, rng.integers(0, min(count, 5), count), np.arange(count))
        others, beyond = others[copied], beyond[copied]
    levels = np.r_[levels, labels * (gap + beyond.astype(int))]
    return np.vstack([*along, others]), levels, np.r_[y, labels]


def _in_units(rng: Any, lattice: np.ndarray) -> tuple[np.ndarray, list[Fraction], list[str]]:
    """X = (lattice + offset) × units, with all of it exact in floats."""
    p, traits = lattice.shape[1], []
    if rng.random() < 0.4:
        size = int(rng.integers(20, 49))
        lattice, traits = lattice + rng.integers(-(2**size), 2**size, p), [f"offset 2^{size}"]
    spread = int(rng.choice([0, 0, 10, 30]))
    exponents = rng.integers(-spread, spread + 1, p) - int(rng.choice([0, 10, 20, 40]))
    factors = rng.choice([1, 3, 5], p) if spread else np.ones(p, dtype=int)
    assert abs(lattice * factors).max() < 2**53
    X = np.ldexp((lattice * factors).astype(float), exponents)
    if rng.random() < 0.15:
        X, traits = np.column_stack([X, np.full(len(X), 7.0)]), [*traits, "constant column"]
    units = [int(factor) * Fraction(2) ** int(exponent) for factor, exponent in zip(factors, exponents)]
    return X, units, traits + [f"units 2^±{spread}"] * bool(spread)


def _optima(rng: Any, w: list[Fraction], gap: int, crosses: int) -> Iterator[tuple[str, dict, Any]]:
    """The formulations, their parameters and their optima. The plane w has a least margin of `gap`."""
    square, taxicab, is_apart = sum(entry**2 for entry in w), sum(map(abs, w)), gap and not crosses
    length = math.sqrt(square)
    for formulation, optimum in {"feasibility": 0, "hard_margin": square / 2, "sphere": length}.items():
        yield formulation, {}, optimum if is_apart else None
    yield "box", {}, taxicab if is_apart else None
    yield "convex_hull", {}, 2 / length if is_apart else 0
    yield "convex_hull", {"norm": math.inf}, 2 / taxicab if is_apart else 0
    yield "slack_lp", {}, 4 * crosses if gap else 2
    if gap:  # no multiplier of the hard margin exceeds ½‖w‖², so such a C does not bind
        C = float(square) * 10.0 ** rng.choice([0, 3, 9])
        yield "soft_margin", {"C": C}, square / 2 + 4 * crosses * Fraction(C)


def _at_tiny_cost(rng: Any, X: np.ndarray, y: np.ndarray) -> Iterator[tuple[str, dict, Any]]:
    """With equal classes and every row inside the band, every multiplier is C and w = C Σ yᵢxᵢ."""
    if y.sum():
        return
    v = [sum(map(Fraction, column.tolist())) for column in (X * y[:, None]).T]
    reach = sum(abs(entry) * Fraction(width) for entry, width in zip(v, np.ptp(X, axis=0)))
    C = float(1 / (reach or 1)) * 10.0 ** rng.choice([0, -3, -9])
    yield "soft_margin", {"C": C}, len(y) * Fraction(C) - Fraction(C) ** 2 * sum(entry**2 for entry in v) / 2


def _answer(objective: Any) -> tuple[str, float | None]:
    return ("infeasible", None) if objective is None else ("optimal", float(objective))
