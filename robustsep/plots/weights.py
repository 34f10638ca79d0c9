"""A model's weights, and how they move along a path."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from robustsep.data.arrays import Array, dense
from robustsep.data.errors import InputError, number
from robustsep.files.data.schema import named_classes
from robustsep.plots.curves import parameter_axis
from robustsep.plots.style import (
    GREY,
    INK,
    SMALL,
    add_legend,
    annotate,
    axes_or_new,
    class_names,
    colour,
    plain,
    stroke,
)
from robustsep.plots.subject import problem_name, require_solution
from robustsep.results.schemes import score_names
from robustsep.results.selection import Path
from robustsep.results.solution import BaseSolution

MAX_CURVES = 300
MAX_LABELS = 30


class Weights(NamedTuple):
    """What `plot_weights` draws. `labels` names the rows of W, unless there is only one."""

    W: Array
    feature_names: Any
    labels: list[str]
    scheme: str
    title: str


def plot_weights(solution: Any, ax: Axes | None = None, *, most: int = 20) -> Axes:
    """The `most` largest weights of a solution or a fitted estimator as bars, or for many classes as a table."""
    weights = _of_solution(solution) if isinstance(solution, BaseSolution) else _of_estimator(solution)
    W, most = weights.W, int(number("most", most, least=1))
    shown = _largest(W, most)
    ax, names = axes_or_new(ax), [_feature(weights, j) for j in shown]
    title = f"{weights.title}\n{np.count_nonzero(W):,} of {W.size:,} weights are not 0"
    selection = f" (the {most} leading features)" * (W.shape[1] > most)
    if len(W) == 1:
        w = W[0, shown]
        ax.barh(range(len(w)), w, color=[colour(int(weight > 0)) for weight in w], gid="weights")
        ax.axvline(0, color=INK, linewidth=1)
        ax.locator_params(axis="x", nbins=5)
        annotate(ax, title, "weight" + selection, "")
    else:
        size = abs(W).max() or 1
        table = ax.imshow(W[:, shown].T, cmap="RdBu_r", vmin=-size, vmax=size, aspect="auto", gid="weights")
        ax.figure.colorbar(table, ax=ax, label="weight")
        step = math.ceil(len(W) / MAX_LABELS)
        labels = weights.labels[::step]
        ax.set_xticks(range(0, len(W), step), labels, rotation=90 * (sum(map(len, labels)) > 40))
        annotate(ax, title, {"ovo": "pair of classes", "": "target"}.get(weights.scheme, "class") + selection, "")
    ax.set_yticks(range(len(shown)), names, fontsize=SMALL)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    return ax


def _of_solution(solution: BaseSolution) -> Weights:
    labels = [] if solution.classes is None else score_names(class_names(named_classes(solution)), solution.scheme)
    return Weights(solution.W, solution.feature_names, labels, solution.scheme, problem_name(solution))


def _of_estimator(model: Any) -> Weights:
    """Any estimator with a `coef_`, also as a search's best or a pipeline's last step."""
    model = getattr(model, "best_estimator_", model)
    names = None
    if hasattr(model, "steps"):
        with contextlib.suppress(AttributeError, IndexError, ValueError):  # not every step can name its output
            names = model[:-1].get_feature_names_out()
        model = model[-1]
    if not hasattr(model, "coef_"):
        raise InputError(
            f"A Solution is needed, or a fitted linear estimator, and this {type(model).__name__} has no coef_."
        )
    W = np.atleast_2d(dense(model.coef_))
    names = getattr(model, "feature_names_in_", names)
    if hasattr(model, "classes_"):
        scheme = getattr(model, "scheme_", "ovo" if hasattr(model, "decision_function_shape") else "ovr")
        labels = score_names(class_names(model.classes_), scheme)
    else:
        scheme, labels = "", [str(k) for k in range(len(W))]
    title = problem_name(model.problem_) if hasattr(model, "problem_") else type(model).__name__
    return Weights(W, None if names is None else tuple(names), labels, scheme, title)


def plot_singular_values(solutions: Mapping[str, BaseSolution], ax: Axes | None = None) -> Axes:
    """The singular values of each solution's W, by label. The nuclear norm sets the small ones to 0."""
    spectra = {label: np.linalg.svdvals(require_solution(s).W) for label, s in solutions.items()}
    ax, entries = axes_or_new(ax), []
    for k, (label, values) in enumerate(spectra.items()):
        (line,) = ax.plot(np.arange(len(values)) + 1, values, marker="o", gid="spectrum", **stroke(k))
        entries.append((line, f"{plain(label)}: rank {(values > 1e-6 * values[0]).sum()}"))
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(ax, entries)
    return annotate(ax, "Singular values of W", "place, largest first", "singular value")


def plot_path(path: Path, ax: Axes | None = None, *, most: int = 6) -> Axes:
    """Each weight against the one parameter that `rs.path` varied. The `most` largest are named."""
    if not isinstance(path, Path) or len(path.grid.axes) != 1:
        raise InputError("plot_path takes what rs.path returns when one parameter varies.")
    W, most = path.w, int(number("most", most, least=1))
    labels = _of_solution(path[0]).labels if W.ndim == 3 else [""]
    p = W.shape[-1]
    W = W.reshape(len(W), -1)
    ax, ((name, values),) = axes_or_new(ax), path.grid.axes.items()
    x, order = parameter_axis(ax, values)
    ranked, entries = _largest(W, MAX_CURVES), []
    rest = [np.column_stack([x, W[order, j]]) for j in ranked[most:]]
    ax.add_collection(LineCollection(rest, colors=GREY, linewidths=0.8, alpha=0.5, gid="other weights"))
    for k, j in enumerate(ranked[:most]):
        label = ": ".join(filter(None, [labels[j // p], _feature(path[0], j % p)]))
        entries.append((ax.plot(x, W[order, j], gid=f"weight {j}", **stroke(k))[0], label))
    add_legend(ax, entries, columns=2 if len(labels) == 1 else 1)
    counts = np.count_nonzero(W[order], axis=1)
    title = f"{problem_name(path[0], name)}\nfrom {counts[0]:,} to {counts[-1]:,} weights that are not 0"
    return annotate(ax, title, plain(name), "weight")


def _largest(W: Array, most: int) -> Array:
    return np.argsort(-abs(W).max(axis=0), kind="stable")[:most]


def _feature(solution: BaseSolution | Weights, j: int) -> str:
    return plain(solution.feature_names[j], 28) if solution.feature_names else f"column {j}"
