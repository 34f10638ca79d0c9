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


def timed(work: Callable[[], Any], repeats: int) -> str:
    """Median milliseconds on the clock and, in brackets, of CPU, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        clock, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - clock, time.process_time() - cpu))
    clock, cpu = (1000 * statistics.median(column) for column in zip(*times[1:]))
    return f"{clock:.0f} ({cpu:.0f}) ms".rjust(18)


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
    print(f"{'playground, 100 points; clock (CPU)':44}{'redraw':>18}{'with PNG':>18}")
    for problem, choice in PROBLEMS.items():
        board.choose("Problem", problem)
        board.state.load("overlapping" if choice.sliders or problem == "slack LP" else "separable", 100)
        redraw, frame = (timed(partial(drag, board, encode), 9) for encode in (False, True))
        print(f"  {problem:42}{redraw}{frame}")
    print("100,000 points, from solution to PNG")
    for name, rows in (
        ("sphere", "separable"),
        ("convex_hull", "separable"),
        ("soft_margin", "overlapping"),
        ("reduced_hull", "overlapping"),
        ("svr", "line"),
    ):
        solution = rs.solve(name, rs.load(rows, n=100_000))
        print(f"  {name:42}{timed(partial(plot, solution), 3)}")


if __name__ == "__main__":
    main()
