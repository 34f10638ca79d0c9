"""Pictures of solutions and of the ideas behind them. Each takes an Axes, or makes one, and returns it."""

from robustsep.plots.concepts import plot_losses, plot_norm_balls
from robustsep.plots.curves import plot_bounds, plot_cross_validation, plot_guaranteed_accuracy
from robustsep.plots.solutions import plot_hulls, plot_solution
from robustsep.plots.style import new_figure, panels, save
from robustsep.plots.verification import plot_verification
from robustsep.plots.weights import plot_path, plot_singular_values, plot_weights

__all__ = [
    "new_figure",
    "panels",
    "plot_bounds",
    "plot_cross_validation",
    "plot_guaranteed_accuracy",
    "plot_hulls",
    "plot_losses",
    "plot_norm_balls",
    "plot_path",
    "plot_singular_values",
    "plot_solution",
    "plot_verification",
    "plot_weights",
    "save",
]
