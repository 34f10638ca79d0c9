"""Time the playground's redraw and large plots:  python benchmarks/drawing.py"""

import io
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.backends.backend_webagg_core import FigureCanvasWebAggCore, FigureManagerWebAgg

import robustsep as rs
from robustsep.teaching.playground import Playground, new_playground
from robustsep.teaching.playground.state import PROBLEMS


def milliseconds(work: Callable[[], Any], repeats: int) -> float:
    """The median, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times[1:])


def drag(board: Playground, encode: bool) -> None:
    """Solve, check and draw both views; for a browser, also encode the frame."""
    board.state.move(0, board.state.X[0] - 0.01)
    board.changed()
    canvas: Any = board.figure.canvas
    canvas.draw()
    if encode:
        canvas.get_diff_image()


def plot(solution: rs.Solution) -> None:
    (ax,) = rs.plots.panels(1, window=False)
    solution.plot(ax).figure.savefig(io.BytesIO(), format="png")


def main() -> None:
    board = new_playground()
    FigureManagerWebAgg(FigureCanvasWebAggCore(board.figure), 1)
    print(f"{'playground, 100 points':44}{'redraw':>10}{'with PNG':>12}")
    for problem, choice in PROBLEMS.items():
        board.choose("Problem", problem)
        board.state.load("overlapping" if choice.sliders or problem == "slack LP" else "separable", 100)
        redraw, frame = (milliseconds(partial(drag, board, encode), 15) for encode in (False, True))
        print(f"  {problem:42}{redraw:7.0f} ms{frame:9.0f} ms")
    print("100,000 points, from solution to PNG")
    for name, rows in (
        ("sphere", "separable"),
        ("convex_hull", "separable"),
        ("soft_margin", "overlapping"),
        ("reduced_hull", "overlapping"),
        ("svr", "line"),
    ):
        solution = rs.solve(name, rs.load(rows, n=100_000))
        print(f"  {name:42}{milliseconds(partial(plot, solution), 3):7.0f} ms")


if __name__ == "__main__":
    main()
