"""How an answer changes: with time, with a parameter, and with the size of the errors."""

import itertools
import math
import numbers
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from robustsep.checker.certificate import relative_gap
from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, number
from robustsep.plots.style import (
    GOLD,
    GREY,
    INK,
    add_legend,
    annotate,
    axes_or_new,
    colour,
    gap_text,
    marker,
    plain,
    stroke,
)
from robustsep.plots.subject import problem_name, require_solution
from robustsep.results.robustness import Robustness
from robustsep.results.selection import CrossValidation
from robustsep.results.solution import BaseSolution

MAX_CURVES = 12
CHECKED: dict[str, Any] = {
    "linestyle": "",
    "marker": "D",
    "markersize": 9,
    "color": INK,
    "markerfacecolor": GOLD,
}
BEST: dict[str, Any] = CHECKED | {"marker": "*", "markersize": 18}


def plot_bounds(solution: BaseSolution, ax: Axes | None = None, *, gap: bool = False, by_step: bool = False) -> Axes:
    """The bounds closing over time or `by_step`, or with `gap` their relative gap on a log scale.

    The curves are the solver's own estimates. Diamonds mark what the checker recomputed.
    """
    if not require_solution(solution).history:
        raise InputError("This solution has no history of its bounds to draw.")
    seconds, lower, upper, checked = np.array(solution.history, float).T
    xlabel, time = ("time (ms)", 1000 * seconds) if seconds[-1] < 1 else ("time (s)", seconds)
    if by_step:
        xlabel, time = "step", np.arange(len(seconds)) + 1
    ax, is_checked, certificate = axes_or_new(ax), checked > 0, solution.certificate
    if gap:
        gaps = np.maximum(list(map(relative_gap, lower, upper)), 1e-16)
        ax.semilogy(time, gaps, marker=".", label="the solver's estimate", gid="gap", **stroke(0))
        ax.plot(time[is_checked], gaps[is_checked], label="checked", gid="checked", **CHECKED)
        ax.axhline(certificate.tol, color=GREY, linestyle=":", label="tol")
    else:
        ax.plot(time, upper, marker="v", label="upper: primal", gid="upper", **stroke(1))
        ax.plot(time, lower, marker="^", label="lower: dual", gid="lower", **stroke(0))
        ends = np.tile(time[is_checked], 2), np.r_[lower[is_checked], upper[is_checked]]
        ax.plot(*ends, label="checked", gid="checked", **CHECKED)
        ax.fill_between(time, lower, upper, color=GREY, alpha=0.12, linewidth=0)
        if 0 < (size := abs(solution.objective)) < math.inf:  # the first guesses can be off by powers of ten
            low, high = np.clip(ax.get_ylim(), solution.objective - 1.2 * size, solution.objective + 4 * size)
            ax.set_ylim(low, high)
    ax.locator_params(axis="x", integer=by_step)
    add_legend(ax)
    title = f"{problem_name(solution)}\n{solution.status}, gap {gap_text(certificate.gap)}"
    return annotate(ax, title, xlabel, "relative gap" if gap else "objective")


def plot_cross_validation(search: CrossValidation, ax: Axes | None = None) -> Axes:
    """The mean score and its spread over the folds, against C or else the last parameter that varied."""
    if not isinstance(search, CrossValidation) or not search.grid.axes:
        raise InputError("plot_cross_validation takes what rs.cross_validate returns when a parameter varies.")
    axes = search.grid.axes
    name = "C" if "C" in axes else list(axes)[-1]
    others = {other: _texts(values) for other, values in axes.items() if other != name}
    if math.prod(map(len, others.values())) > MAX_CURVES:
        raise InputError(f"The parameters other than {name} have more than {MAX_CURVES} combinations to draw.")
    ax, shape = axes_or_new(ax), [len(values) for values in axes.values()]
    x, order = parameter_axis(ax, axes[name])
    places = np.moveaxis(np.arange(math.prod(shape)).reshape(shape), list(axes).index(name), -1)
    places, mean, spread = places.reshape(-1, len(x))[:, order], search.mean_scores, search.std_scores
    for k, (row, setting) in enumerate(zip(places, itertools.product(*others.values()))):
        label = ", ".join(map("{} = {}".format, others, setting)) or "mean ± deviation over the folds"
        ax.plot(x, mean[row], marker=marker(k), label=label, gid="score", **stroke(k))
        ax.fill_between(x, (mean - spread)[row], (mean + spread)[row], color=colour(k), alpha=0.12, linewidth=0)
    if not np.isnan(mean).all():
        best = x[np.nonzero(places == search.best_index)[1]]
        ax.plot(best, search.best_score, label="best", gid="best", **BEST)
    ax.grid(alpha=0.25)
    add_legend(ax)
    title = f"{plain(search.formulation)}\n{search.scores.shape[1]}-fold cross-validation"
    return annotate(ax, title, plain(name), plain(search.scoring))


def plot_guaranteed_accuracy(
    reports: Robustness | dict[str, Robustness], ax: Axes | None = None, *, up_to: float | None = None
) -> Axes:
    """The share of rows that stay right within each multiple of their error bars, for models by label."""
    reports = reports if isinstance(reports, dict) else {"guaranteed": reports}
    if not reports or not all(isinstance(report, Robustness) for report in reports.values()):
        raise InputError("plot_guaranteed_accuracy takes what rs.robustness returns, or a dict of such.")
    curves = {plain(label): report.curve for label, report in reports.items()}
    if up_to is None:  # a few far rows would squeeze the rest into a corner
        up_to = max(np.quantile(radii, 0.95) for radii, _ in curves.values()) or 2.0
    ax, entries, up_to = axes_or_new(ax), [], number("up_to", up_to, above=0)
    for k, (label, (radii, shares)) in enumerate(curves.items()):
        steps = np.r_[radii, max(radii[-1], up_to)], np.r_[shares, shares[-1]]
        entries.append((ax.step(*steps, where="post", gid="accuracy", **stroke(k))[0], label))
    if up_to >= 1:
        entries.append((ax.axvline(1, color=GREY, linestyle=":"), "the error bars as given"))
    ax.set(xlim=(0, up_to), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.25)
    add_legend(ax, entries)
    title = "Right wherever the rows lie within their error bars"
    return annotate(ax, title, "radius, in multiples of the error bars", "guaranteed accuracy")


def parameter_axis(ax: Axes, values: list[Any]) -> tuple[Array, Array]:
    """Places along the axis in rising order, and the order that puts `values` there."""
    if not all(isinstance(value, numbers.Real) and math.isfinite(value) for value in values):
        ax.set_xticks(range(len(values)), _texts(values))
        return np.arange(len(values)), np.arange(len(values))
    x = np.sort(values)
    if x[0] > 0 and x[-1] > 20 * x[0]:
        ax.set_xscale("log")
    return x, np.argsort(values)


def _is_one(value: Any) -> bool:
    return not isinstance(value, list | tuple) and not np.ndim(value)


def _texts(values: list[Any]) -> list[str]:
    return [
        f"{value:.3g}" if isinstance(value, float) else plain(value, 20) if _is_one(value) else f"#{k}"
        for k, value in enumerate(values)
    ]
