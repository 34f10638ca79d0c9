"""Time the playground's redraw and large plots:  python benchmarks/drawing.py"""

import io
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import robustsep as rs
from robustsep.teaching.playground.board import Board
from robustsep.teaching.playground.problems import PROBLEMS
from robustsep.teaching.playground.session import Session


def timed(work: Callable[[], Any], repeats: int) -> str:
    """Median milliseconds on the clock and, in brackets, of CPU, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        clock, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - clock, time.process_time() - cpu))
    clock, cpu = (1000 * statistics.median(column) for column in zip(*times[1:]))
    return f"{clock:.0f} ({cpu:.0f}) ms".rjust(18)


def drag(session: Session, board: dict[str, Any]) -> None:
    """Python's share of one frame: read the board, solve, check, draw both pictures and encode the reply."""
    board["points"][0][0] -= 0.01
    request = json.dumps({"action": "view", "board": board, "width": 600, "height": 500})
    reply = session.answer(json.loads(request))
    assert "error" not in reply, reply
    json.dumps(reply)


def plot(solution: rs.Solution) -> None:
    (ax,) = rs.plots.panels(1, window=False)
    solution.plot(ax).figure.savefig(io.BytesIO(), format="png")


def main() -> None:
    print("playground, one frame of 100 points; clock (CPU)")
    for problem, choice in PROBLEMS.items():
        for preset in ["overlapping"] if choice.sliders or problem == "slack LP" else ["separable", "overlapping"]:
            board = Board(problem=problem).with_preset(preset, 100).to_json()
            print(f"  {f'{problem}, {preset}':42}{timed(partial(drag, Session(), board), 9)}")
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
