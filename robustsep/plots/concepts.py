"""The lectures' figures that need no data."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from robustsep.atoms.losses import LOSSES
from robustsep.data.errors import InputError, number
from robustsep.plots.style import GREY, INK, add_legend, annotate, axes_or_new, colour, stroke

SUBSCRIPTS = {1: "₁", 2: "₂", np.inf: "∞"}


def plot_losses(
    names: Sequence[str] = ("hinge", "squared_hinge", "logistic"),
    ax: Axes | None = None,
    *,
    epsilon: float = 0.5,
) -> Axes:
    """Classification losses over the 0-1 loss that they stand in for, or regression losses."""
    losses = [LOSSES.make(name, {"epsilon": epsilon}) for name in ([names] if isinstance(names, str) else names)]
    if len({loss.is_regression for loss in losses}) != 1:
        raise InputError("Give losses for classification or for regression: they have different axes.")
    ax, x = axes_or_new(ax), np.linspace(-2.5, 2.5, 501)
    is_regression = losses[0].is_regression
    if not is_regression:
        ax.plot([-2.5, 0, 0, 2.5], [1, 1, 0, 0], color=INK, linewidth=2.4, label="0-1: an error", gid="0-1")
    for k, loss in enumerate(losses):
        values = loss.value(x if is_regression else loss.margin - x)
        ax.plot(x, values, label=loss.name.replace("_", " "), gid=loss.name, **stroke(k))
    ax.set(xlim=(-2.5, 2.5), ylim=(-0.1, 4))
    ax.grid(alpha=0.25)
    add_legend(ax, columns=2)
    if is_regression:
        return annotate(ax, f"Losses for regression, ε = {epsilon:g}", "residual y − f(x)", "loss")
    return annotate(ax, "Convex losses in place of counting errors", "margin y f(x)", "loss")


def plot_norm_balls(norms: Sequence[float] = (1, 2, np.inf), ax: Axes | None = None) -> Axes:
    """The unit balls of these p-norms."""
    norms = [number("norm", p, least=1, finite=False) for p in norms]
    ax, angles = axes_or_new(ax), np.linspace(0, 2 * np.pi, 361)
    circle = np.array([np.cos(angles), np.sin(angles)])
    for k, p in enumerate(norms):
        ball = circle / np.linalg.norm(circle, p, axis=0)
        ax.fill(*ball, color=colour(k), alpha=0.07, linewidth=0)
        ax.plot(*ball, label=f"‖w‖{SUBSCRIPTS.get(p, f'_{p:g}')} ≤ 1", gid=f"ball {p:g}", **stroke(k))
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set(xlim=(-1.6, 1.6), ylim=(-1.2, 1.2), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    add_legend(ax)
    return annotate(ax, "Unit balls: the 1-norm's corners lie on the axes", "w₁", "w₂")
