"""Race `load` against other readers, on a generated LIBSVM file of RCV1's size and on a generated CSV.

    python -m benchmarks.reading FOLDER [--rows 677399] [--digits 6 17]

The files are written into FOLDER once (0.8 to 1.3 GB each at full size). `liblinear-train` reads and trains
in one command, so it is given a tolerance that its starting point meets: what is left is its reading.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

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


def median_time(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def race(path: Path, peers: dict[str, Callable[[], object]], repeats: int) -> None:
    print(f"{path.name}: {load(path)}, {path.stat().st_size / 1e6:,.0f} MB")
    code = "import sys; from robustsep.files.data.loading import load; load(sys.argv[1])"
    ours = median_time(command(sys.executable, "-c", code, path), repeats)
    print(f"  {'load, in a running process':32}{median_time(lambda: load(path), repeats):7.2f} s")
    print(f"  {'load, as a whole command':32}{ours:7.2f} s")
    for name, work in peers.items():
        theirs = median_time(work, repeats)
        print(f"  {name:32}{theirs:7.2f} s  ({theirs / ours:.1f} times our command)")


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
        race(path, {"liblinear-train": train} if shutil.which("liblinear-train") else {}, args.repeats)
    if args.csv_rows:
        path = args.folder / f"dense-{args.csv_rows}.csv"
        if not path.exists():
            write_csv(path, args.csv_rows)
        code = "import sys, pandas; pandas.read_csv(sys.argv[1], engine=sys.argv[2]).to_numpy()"
        peers = {f"pandas ({e})": command(sys.executable, "-c", code, path, e) for e in ("c", "pyarrow")}
        race(path, peers, args.repeats)


if __name__ == "__main__":
    main()
