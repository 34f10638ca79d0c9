"""Move points, and watch the primal, the dual and the certificate follow."""

import importlib.util
import warnings

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.plots.style import has_window
from robustsep.teaching.playground.board import SIZE, Playground
from robustsep.teaching.playground.sheet import Sheet
from robustsep.teaching.playground.state import OWN, PROBLEMS, State, on_board

INSTALL = 'pip install "robustsep[playground]"'


def new_playground(
    preset: str | Dataset = "separable", problem: str = "largest spheres", *, window: bool = False, dpi: float = 100
) -> Playground:
    """A playground on a figure of its own, which pyplot knows of only with `window`."""
    if problem not in PROBLEMS:
        raise unknown("problem", problem, PROBLEMS)
    state = State(problem=problem)
    if isinstance(preset, Dataset):
        state.own, preset = on_board(preset), OWN
    state.load(preset)
    if not window:
        return Playground(Sheet(SIZE, dpi, layout="none"), state, preset)
    from matplotlib import pyplot

    with pyplot.rc_context({"toolbar": "None"}):
        figure = pyplot.figure(figsize=SIZE, dpi=dpi, layout="none", FigureClass=Sheet)
    assert isinstance(figure, Sheet) and figure.canvas.manager is not None
    figure.canvas.manager.set_window_title("robustsep playground")
    return Playground(figure, state, preset)


def playground(preset: str | Dataset = "separable", problem: str = "largest spheres", *, dpi: float = 80) -> Playground:
    """Open the playground in a notebook, after `%matplotlib widget`. In a script, then call pyplot.show().

    `preset` names the points to start from, or is a Dataset of two features.
    """
    if not has_window():
        warnings.warn(
            f"This backend draws a still picture. In Jupyter, run %matplotlib widget first ({INSTALL}).",
            stacklevel=2,
        )
    board = new_playground(preset, problem, window=True, dpi=dpi)
    for part in ("header", "footer", "toolbar"):  # ipympl's
        setattr(board.figure.canvas, f"{part}_visible", False)
    return board


def run_playground(browser: bool = False, port: int = 0) -> None:
    """Run until the window is closed, or with `browser` until Ctrl+C. Port 0 picks a free one."""
    if browser:
        if importlib.util.find_spec("tornado") is None:
            raise InputError(f"The browser playground needs Tornado: {INSTALL}.")
        from robustsep.teaching.playground.browser import run

        return run(new_playground().figure, port)
    if not has_window():
        raise InputError("No window can be opened here. Try robustsep playground --browser.")
    from matplotlib import pyplot

    new_playground(window=True)
    return pyplot.show()
