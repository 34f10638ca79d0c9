"""Race `load` against other readers, on a generated LIBSVM file of RCV1's size and on a generated CSV.

    python -m benchmarks.reading FOLDER [--rows 677399] [--digits 6 17] [--csv-rows 500000]

The files are written into FOLDER once (0.8 to 1.3 GB each at full size, and 300 MB of CSV). `liblinear-train`
reads and trains in one command, so it is given a tolerance that its starting point meets: what is left is its
reading.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import text
from robustsep.files.data.loading import load

RCV1_ROWS, RCV1_FEATURES = 677_399, 47_236


def libsvm_file(folder: Path, rows: int, digits: int) -> Path:
    """Generated documents as tf-idf. The file is written on first use."""
    path = folder / f"text-{rows}-{digits}-digits.libsvm"
    if not path.exists():
        (X, y), pair, draft = text(rows, RCV1_FEATURES), f" %d:%.{digits}g", path.with_suffix(".part")
        folder.mkdir(parents=True, exist_ok=True)
        with draft.open("w") as file:
            for label, start, end in zip(y, X.indptr, X.indptr[1:]):
                cells = np.column_stack([X.indices[start:end] + 1, X.data[start:end]]).ravel().tolist()
                file.write(f"%d{pair * (end - start)}\n" % (label, *cells))
        draft.rename(path)
    return path


def write_csv(path: Path, rows: int) -> None:
    X = np.random.default_rng(0).normal(size=(rows, 54))
    header = ",".join([*(f"x{j}" for j in range(54)), "y"])
    np.savetxt(path, np.column_stack([X, X[:, 0] > 0]), "%.8g", ",", header=header, comments="")


def median_times(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The wall time, and the processor time of this process and of those that it starts."""
    times = []
    for _ in range(repeats):
        wall = time.perf_counter()
        processor = sum(os.times()[:4])
        work()
        times.append((time.perf_counter() - wall, sum(os.times()[:4]) - processor))
    wall, processor = np.median(times, axis=0)
    return wall, processor


def median_time(work: Callable[[], object], repeats: int) -> float:
    return median_times(work, repeats)[0]


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def race(title: str, ours: Callable[[], object], peers: dict[str, Callable[[], object]], repeats: int) -> None:
    """Print each reader's times, and ours over those of the fastest peer."""
    times = {name: median_times(work, repeats) for name, work in {"load": ours, **peers}.items()}
    print(f"  {title:28}{'wall':>9}{'CPU':>9}")
    for name, (wall, processor) in times.items():
        print(f"    {name:26}{wall:7.2f} s{processor:7.2f} s")
    if peers:
        wall, processor = np.divide(times["load"], np.min([times[name] for name in peers], axis=0))
        print(f"    {'load / the fastest peer':26}{wall:7.2f}  {processor:7.2f}")


def race_on(
    path: Path, functions: dict[str, Callable[[], object]], commands: dict[str, Callable[[], object]], repeats: int
) -> None:
    print(f"{path.name}: {load(path)}, {path.stat().st_size / 1e6:,.0f} MB")
    race("in a running process", lambda: load(path), functions, repeats)
    code = "import sys, robustsep; robustsep.load(sys.argv[1])"
    race("as a whole command", command(sys.executable, "-c", code, path), commands, repeats)


def read_with_pandas(path: Path, engine: str) -> object:
    return pd.read_csv(path, engine=engine).to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=RCV1_ROWS)
    parser.add_argument("--digits", type=int, nargs="*", default=[6, 17])
    parser.add_argument("--csv-rows", type=int, default=500_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for digits in args.digits:
        path = libsvm_file(args.folder, args.rows, digits)
        train = command("liblinear-train", "-q", "-s", 2, "-e", 1e9, path, os.devnull)
        race_on(path, {}, {"liblinear-train": train} if shutil.which("liblinear-train") else {}, args.repeats)
    if args.csv_rows:
        path = args.folder / f"dense-{args.csv_rows}.csv"
        if not path.exists():
            write_csv(path, args.csv_rows)
        code = "import sys, pandas; pandas.read_csv(sys.argv[1], engine=sys.argv[2]).to_numpy()"
        functions = {f"pandas ({e})": partial(read_with_pandas, path, e) for e in ("c", "pyarrow")}
        commands = {f"pandas ({e})": command(sys.executable, "-c", code, path, e) for e in ("c", "pyarrow")}
        race_on(path, functions, commands, args.repeats)


if __name__ == "__main__":
    main()
