"""Race whole commands, reading and start-up included.

    python -m benchmarks.command_line FOLDER [--rows 677399] [--loss hinge] [--C 1]

`robustsep solve` meets `liblinear-train` on a generated LIBSVM file of RCV1's size, which is written into
FOLDER once (about 0.9 GB). Both save a model within 1e-4 of the optimum, without an intercept. LIBLINEAR gets
its fastest solver and the loosest tolerance that is good enough. `--rows 0` times only the start-up.
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import robustsep as rs
from benchmarks.contest import GAPS, Peer
from benchmarks.reading import RCV1_ROWS, command, libsvm_file, median_time

TARGET = GAPS[0]
LIBLINEAR_SOLVERS = {"hinge": [3], "squared_hinge": [1, 2], "logistic": [7, 0]}
ROBUSTSEP = (sys.executable, "-m", "robustsep")


def start_up(repeats: int) -> None:
    commands = {
        "import numpy, scipy.sparse": command(sys.executable, "-c", "import numpy, scipy.sparse"),
        "import robustsep": command(sys.executable, "-c", "import robustsep"),
        "import robustsep, and its solve": command(sys.executable, "-c", "from robustsep import solve"),
        "robustsep --help": command(*ROBUSTSEP, "--help"),
        "robustsep list": command(*ROBUSTSEP, "list"),
        "robustsep solve sphere separable": command(*ROBUSTSEP, "solve", "sphere", "separable"),
    }
    times = {name: median_time(work, repeats) for name, work in commands.items()}
    for name, seconds in times.items():
        print(f"{name:40}{seconds:7.2f} s  ({seconds / next(iter(times.values())):.2f} times the first)")


def excess_of(path: Path, params: dict[str, object]) -> Callable[[object], float]:
    """How far a model is above the optimum at most, by the checker's bounds."""
    data = rs.load(path)
    alpha = rs.solve("erm", data, tol=TARGET / 100, **params).alpha
    return lambda model: rs.certify("erm", data, w=model.w, alpha=alpha, **params).gap


def race(path: Path, loss: str, C: float, repeats: int, model: Path) -> None:
    excess = excess_of(path, {"loss": loss, "C": C, "intercept": False})
    options = ("--loss", loss, "--C", C, "--no-intercept", "--tol", TARGET, "--save", model)
    solve = command(*ROBUSTSEP, "solve", "erm", path, *options)
    solve()  # which compiles, if nothing has yet
    ours, fastest = median_time(solve, repeats), math.inf
    print(f"{'robustsep solve':40}{ours:7.2f} s  (gap {excess(rs.load_solution(model)):.1e})")
    for solver in LIBLINEAR_SOLVERS[loss]:
        for tolerance in Peer.tolerances:
            train = command("liblinear-train", "-q", "-s", solver, "-c", C, "-e", tolerance, path, model)
            train()
            if (gap := excess(rs.import_model(model))) <= TARGET:
                fastest = min(fastest, seconds := median_time(train, repeats))
                print(f"{f'liblinear-train -s {solver} -e {tolerance:g}':40}{seconds:7.2f} s  (gap {gap:.1e})")
                break
        else:
            print(f"liblinear-train -s {solver} never came within {TARGET:g}")
    print(f"On {path.stat().st_size / 1e6:,.0f} MB, LIBLINEAR takes {fastest / ours:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=RCV1_ROWS)
    parser.add_argument("--digits", type=int, default=8)
    parser.add_argument("--loss", choices=LIBLINEAR_SOLVERS, default="hinge")
    parser.add_argument("--C", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    start_up(3 * args.repeats)
    if args.rows:
        path = libsvm_file(args.folder, args.rows, args.digits)
        with tempfile.TemporaryDirectory() as folder:
            race(path, args.loss, args.C, args.repeats, Path(folder, "model"))


if __name__ == "__main__":
    main()
