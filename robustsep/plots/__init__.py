"""Pictures of solutions and of the ideas behind them. Each takes an Axes, or makes one, and returns it."""

from robustsep.plots.solutions import plot_hulls, plot_solution
from robustsep.plots.style import new_figure, save

__all__ = ["new_figure", "plot_hulls", "plot_solution", "save"]
