"""Race the Huber and quantile losses, the group lasso, bounds and the newer uncertainty sets, on 20,000 rows.

    python -m benchmarks.atoms DATA_FOLDER [--only REGEX] [--rows N] [--save JSON]

Each meets CVXPY's solvers on the whole build, and then skglm, ReHLine, celer or scikit-learn where one has it.
"""

import argparse
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import robustsep as rs
from benchmarks.contest import Answer, Contest, Peer, answer_of
from benchmarks.datasets import Cut, Data, Recipe
from benchmarks.generators import Synthetic
from benchmarks.peers import conic, linear
from benchmarks.targets import Target, race, report

GENERAL, SPECIALISED = "against CVXPY", "against a specialised solver"
TARGETS = {GENERAL: Target("each 10", each=10, slack=0), SPECIALISED: Target("each 2", each=2, slack=0)}
LEAD = 25  # CVXPY is stopped at this multiple of our time
C, DELTA, QUANTILE, GROUP_SIZE = 0.1, 1.0, 0.8, 4
MISSING_SHARE = 0.02

# Losses and penalties for the peers' objectives, computed without robustsep.
LOSSES = linear.LOSSES | {
    "huber": lambda y, f: np.where(abs(y - f) <= DELTA, (y - f) ** 2, 2 * DELTA * abs(y - f) - DELTA**2),
    "quantile": lambda y, f: np.maximum(QUANTILE * (y - f), (QUANTILE - 1) * (y - f)),
}
PENALTIES: dict[str, Any] = {
    "l1": lambda w: abs(w).sum(),
    "l2": lambda w: w @ w / 2,
    "group_lasso": lambda w: np.linalg.norm(w.reshape(-1, GROUP_SIZE), axis=1).sum(),
}


def contests(data: Data, rows: int) -> Iterator[Contest]:
    regressions = [Synthetic(rows, 48, correlation=0.5, classes=0, seed=3000), Cut("letter", rows)]
    for dataset in regressions:  # a letter's place in the alphabet is the target
        groups = np.arange(data(dataset)[0].shape[1]) // GROUP_SIZE
        huber = {"loss": "huber", "delta": DELTA}
        quantile = {"loss": "quantile", "quantile": QUANTILE}
        fits = {"ReHLine": linear.rehline({"name": "huber", "tau": DELTA}, 2 * C), "skglm": _skglm_huber(0.0)}
        yield from _both(dataset, "huber, L2", huber | {"penalty": "l2"}, fits)
        yield from _both(dataset, "huber, L1", huber | {"penalty": "l1"}, {"skglm": _skglm_huber(1.0)})
        fits = {"ReHLine": linear.rehline({"name": "QR", "qt": QUANTILE}, C)}
        yield from _both(dataset, "quantile, L2", quantile | {"penalty": "l2"}, fits)
        yield from _both(dataset, "quantile, L1", quantile | {"penalty": "l1"}, {"scikit-learn": _quantile_regressor})
        params = {"loss": "squared", "penalty": "group_lasso", "feature_groups": groups}
        fits = {
            package: linear.least_squares(package, "GroupLasso", C, groups=GROUP_SIZE) for package in ("skglm", "celer")
        }
        yield from _both(dataset, "group lasso", params, fits)
        params = {"loss": "squared", "penalty": "l1", "bounds": (0, np.inf)}
        fits = {
            "scikit-learn": linear.least_squares("sklearn.linear_model", "Lasso", C, positive=True, precompute=True),
            "skglm": linear.least_squares("skglm", "Lasso", C, positive=True),
        }
        yield from _both(dataset, "bounds, lasso", params, fits)
    for dataset in (Synthetic(rows, 48, correlation=0.5, seed=3001), Cut("letter", rows, positives=tuple(range(13)))):
        fits = {"ReHLine": linear.rehline({"name": "svm"}, C, constraint=[{"name": "nonnegative"}])}
        yield from _both(dataset, "bounds, hinge", {"loss": "hinge", "penalty": "l2", "bounds": (0, np.inf)}, fits)
        budget = {"C": C, "uncertainty": "budget", "rho": 0.1, "budget": 2}
        yield conic.contest(GENERAL, dataset, "budget", "robust_soft_margin", budget, LEAD)
        covariance = {"C": C, "uncertainty": "ellipsoid", "rho": 0.1, "covariance": np.cov(data(dataset)[0].T)}
        yield conic.contest(GENERAL, dataset, "covariance", "robust_soft_margin", covariance, LEAD)
        peers = conic.peers("robust_soft_margin", {"C": C}, _with_gaps)
        yield Contest(GENERAL, dataset, "robust_soft_margin", {"C": C}, peers, "missing", entry=_gapped, lead=LEAD)


def _both(dataset: Recipe, label: str, params: dict[str, Any], fits: dict[str, Any]) -> Iterator[Contest]:
    """Against CVXPY with a free b, and against the specialised solvers without one, since ReHLine penalises it."""
    params = params | {"C": C}

    def objective(X: Any, y: Any, w: Any) -> float:
        w = np.clip(np.ravel(w), *params.get("bounds", (-np.inf, np.inf)))
        return PENALTIES[params["penalty"]](w) + C * LOSSES[params["loss"]](y, X @ w).sum()

    yield replace(conic.contest(GENERAL, dataset, label, "erm", params, LEAD), cap=20)
    peers = [Peer(name, fit, objective, prepare=linear.warming(fit)) for name, fit in fits.items()]
    yield Contest(SPECIALISED, dataset, "erm", params | {"intercept": False}, peers, label)


def _skglm_huber(l1_ratio: float) -> Any:
    def fit(X: Any, y: Any, tol: float) -> Any:
        from skglm.datafits import Huber
        from skglm.penalties import L1_plus_L2
        from skglm.solvers import AndersonCD

        solver = AndersonCD(tol=tol / 100, fit_intercept=False, max_iter=1000)
        penalty = L1_plus_L2(1 / (2 * C * len(y)), l1_ratio)
        return solver.solve(linear.columns_of(X), y.astype(float), Huber(DELTA), penalty)[0]

    return fit


def _quantile_regressor(X: Any, y: Any, _: float) -> Any:
    from sklearn.linear_model import QuantileRegressor

    return QuantileRegressor(quantile=QUANTILE, alpha=1 / (C * len(y)), fit_intercept=False).fit(X, y).coef_


def _with_gaps(X: Any, y: Any) -> Any:
    """The Dataset that is read from a table in which a few cells are empty."""
    table = pd.DataFrame(np.where(np.random.default_rng(0).random(X.shape) < MISSING_SHARE, np.nan, X))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gaps.csv")
        table.add_prefix("x").assign(label=y).to_csv(path, index=False)
        return rs.load(path, label="label", missing="interval")


def _gapped(contest: Contest, X: Any, y: Any) -> Callable[..., Answer]:
    data = _with_gaps(X, y)
    return lambda **options: answer_of(rs.solve(contest.formulation, data, **contest.params | options))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", help="the folder of public data sets")
    parser.add_argument("--only", default="", help="a regular expression for 'WORK: RACE'")
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--save", type=Path, default=Path(tempfile.gettempdir(), "robustsep-atoms.json"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # an answer that falls short is listed as lost
    data = Data(arguments.folder)
    chosen = [c for c in contests(data, arguments.rows) if re.search(arguments.only, f"{c.row}: {c.name}")]
    report((race(data, contest, budget=0.6) for contest in chosen), TARGETS, arguments.save)


if __name__ == "__main__":
    main()
