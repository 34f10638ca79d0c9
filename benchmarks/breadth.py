"""Time every public feature on generated data, small and at ten times the rows: python -m benchmarks.breadth

A ratio far above 10, or memory far above the size of X, marks a gap. Each line runs in a process of its own,
which is ended at the cap. Memory is the growth of its resident set during a large run, as Linux reports it.
"""

import argparse
import functools
import importlib
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import matplotlib

import robustsep as rs
from benchmarks.breadth_features import KINDS, Feature, Sample, features
from benchmarks.contest import median_seconds
from benchmarks.processes import child_process

COLUMNS = ("feature", "large data", "small, s", "large, s", "ratio", "CPU, s", "extra MB", "X, MB", "remark")


def megabytes(field: str, process: Any = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return sum(int(kilobytes) for kilobytes in re.findall(rf"{field}:\s+(\d+)", status)) / 1024


def cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure(feature: Feature, sample: Sample, is_first: bool) -> dict[str, Any]:
    work = feature.prepare(sample)
    if is_first and not feature.is_command:
        work()  # loads the compiled loops
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, cpu, began = megabytes("VmRSS"), cpu_seconds(), time.perf_counter()
    answer = work()
    seconds, cpu = time.perf_counter() - began, cpu_seconds() - cpu
    peak = float(answer) if feature.is_command else megabytes("VmHWM") - before
    is_unsure = getattr(answer, "status", "") == "inaccurate" or getattr(answer, "verdict", "") == "undecided"
    remark = "not certified" if is_unsure else ""
    return {"seconds": median_seconds(work, seconds, 0.1), "cpu": cpu, "peak": peak, "remark": remark}


def _measure_all(feature: Feature, samples: list[Sample], send: Any) -> None:
    try:
        for sample in samples:
            send(measure(feature, sample, sample is samples[0]))
    except rs.InputError as error:
        send({"remark": f"refused: {error}"})


def results_of(feature: Feature, samples: list[Sample], cap: float) -> list[dict[str, Any]]:
    """One for each sample, up to the first that has no time."""
    results: list[dict[str, Any]] = []
    with child_process(_measure_all, feature, samples) as (receiver, _):
        try:
            while len(results) < len(samples) and all("seconds" in result for result in results):
                results.append(receiver.recv() if receiver.poll(cap) else {"remark": f"over {cap:g} s"})
        except EOFError:
            results.append({"remark": "failed; its traceback is above"})
    return results


def line(feature: Feature, sample: Sample, results: list[dict[str, Any]]) -> list[str]:
    small, large = [*results, {}][:2]
    times = [f"{result['seconds']:.3g}" if "seconds" in result else "" for result in (small, large)]
    costs = ["", "", ""]
    if all(times):
        costs = [f"{large['seconds'] / small['seconds']:.1f}", f"{large['cpu']:.3g}", f"{large['peak']:.0f}"]
    remark = large.get("remark") or small["remark"]
    return [feature.name, str(sample), *times, *costs, f"{sample.megabytes:.0f}", remark]


def warm_up() -> None:
    """Load the libraries once, so that no line pays for them."""
    matplotlib.use("agg")
    for name in (*rs.__all__, "estimators", "plots"):
        getattr(rs, name)
    for library in ("cvxpy", "matplotlib.pyplot"):
        importlib.import_module(library)
    rs.solve("soft_margin", rs.Dataset(*KINDS["sparse"][0](3000)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for 'FEATURE, KIND OF DATA'")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the number of rows")
    parser.add_argument("--cap", type=float, default=15.0, help="seconds for one feature at one size")
    args = parser.parse_args()
    warm_up()
    print(f"| {' | '.join(COLUMNS)} |\n{'| --- ' * len(COLUMNS)}|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        sample_of = functools.cache(functools.partial(Sample, Path(folder)))
        for feature in features():
            for kind in feature.kinds:
                if re.search(args.only, f"{feature.name}, {kind}"):
                    rows = max(10, round(KINDS[kind][1] * feature.share * args.scale))
                    samples = [sample_of(kind, rows), sample_of(kind, 10 * rows)]
                    cells = line(feature, samples[1], results_of(feature, samples, args.cap))
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
