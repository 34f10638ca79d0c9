"""Bad input, files that cannot be written, and the process as a shell sees it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import robustsep as rs
from robustsep.cli import data_options
from robustsep.operators.threads import thread_count

PROGRAM = [sys.executable, "-m", "robustsep"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("slove", "Did you mean 'solve'"),
        ("solve", "NAME, DATA"),
        ("solve softmargin square.csv", "Did you mean 'soft_margin'"),
        ("solve sphere sqare.csv", "Did you mean 'square.csv'"),
        ("solve sphere .", "cannot be read"),
        ("solve sphere square.csv --lable kind", "did you mean --label"),
        ("solve soft_margin square.csv -c 1", "did you mean --C"),
        ("solve soft_margin square.csv --C 0", "C must be greater than 0"),
        ("solve soft_margin square.csv --C -1e-3", "C must be greater than 0"),
        ("solve soft_margin square.csv --C nan", "C must be a number"),
        ("solve soft_margin square.csv --C big", "C must be a number"),
        ("solve soft_margin square.csv --C 1,2", "robustsep cv"),
        ("solve sphere square.csv --C 1", "sphere takes no --C"),
        ("solve soft_margin square.csv --rho 1", "for robust_soft_margin"),
        ("solve robust_soft_margin square.csv", "--rho-fraction"),
        ("solve robust_soft_margin square.csv --rho 1 --rho-fraction 1", "one of"),
        ("solve robust_soft_margin square.csv --rho 1,2,3", "each of 2 features"),
        ("solve robust_soft_margin square.csv --rho -1", "at least 0"),
        ("solve sphere square.csv --solver gurobi", "Unknown solver"),
        ("solve sphere square.csv --tol tight", "--tol"),
        ("solve sphere square.csv --threads 0", "threads"),
        ("solve sphere square.csv --no-label", "needs a target"),
        ("solve sphere square.csv --classes left,up", "Unknown class 'up'"),
        ("solve sphere blobs", "--classes a,b"),
        ("verify square.csv --gamma 1", "needs a formulation"),
        ("cv soft_margin square.csv --folds 1", "--folds"),
        ("cv soft_margin square.csv --C 1,2", "cannot split"),
        ("cv soft_margin train.svm --C ,", "--C"),
        ("cv soft_margin train.svm --plot p.png", "values to compare"),
        ("predict absent square.csv", "absent cannot be read"),
        ("predict square.csv square.csv", "The model comes first"),
        ("demo sphere -o p.png", "Did you mean 'spheres'"),
        ("playground --port 70000", "at most 65535"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_cause(cli, line, cause):
    outcome = cli(line, status=2)
    assert cause in outcome.err.splitlines()[-1] and outcome.err.count("error: ") == 1 and not outcome.out


def test_advice_is_spelled_in_options(cli):
    Path("gap.csv").write_text("x,y\n1,a\n,b\n2,b\n")
    assert "Drop 1 row of 3 with --missing drop, or" in cli("solve sphere gap.csv", status=2).err


def test_classes_may_be_negative_numbers(cli):
    for classes in ("-1,1", "-1 1", "+1 -1"):
        assert cli(f"solve soft_margin train.svm --json --classes {classes}").json["classes"] == [-1, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--save absent/m", "no folder"),
        ("--save .", "a folder"),
        ("--save square.csv/m", "cannot be written"),
        (f"--save {'m' * 300}", "cannot be written"),
        ("--save ./square.csv", "an input"),
        ("--save link", "an input"),
        ("--save p.png --plot p.png", "another output"),
        ("--plot p.bmp", "picture format"),
    ],
)
def test_outputs_are_tried_before_the_work(cli, monkeypatch, options, cause):
    os.link("square.csv", "link")
    monkeypatch.setattr(rs, "load", None)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in cli(f"solve sphere square.csv {options}", status=2).err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("line", ["predict m square.csv -o m", "predict m square.csv -o square.csv", "export m m"])
def test_no_command_overwrites_its_input(cli, line):
    cli("solve sphere square.csv --save m")
    assert "an input" in cli(line, status=2).err
    cli("check m square.csv")


def test_export_replaces_an_earlier_export_but_not_the_data(cli):
    cli("solve sphere square.csv --save m")
    assert "exists" in cli("export m square.csv", status=2).err
    cli("check m square.csv")
    assert cli("export m theirs") == cli("export m theirs")


def test_the_answer_outlives_a_file_that_fails(cli, monkeypatch):
    def fail(*given):
        raise OSError("the disk is full")

    monkeypatch.setattr(rs.Solution, "save", fail)
    outcome = cli("solve sphere square.csv --save m", status=2)
    assert "sphere: optimal" in outcome.out and "the disk is full" in outcome.err


def test_json_is_alone_even_if_a_solver_prints(cli, monkeypatch):
    solve = rs.solve
    monkeypatch.setattr(rs, "solve", lambda *given: print("chatter") or solve(*given))
    assert cli("solve sphere square.csv --json").json["objective"] == pytest.approx(0.5)


def test_ctrl_c_and_our_own_faults_have_statuses_of_their_own(cli, monkeypatch):
    monkeypatch.setattr(rs, "solve", lambda *given: signal.raise_signal(signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert "Traceback" not in cli("solve sphere square.csv --save m", status=130).err
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not Path("m").exists()
    monkeypatch.setattr(rs, "solve", lambda *given: 1 / 0)
    assert "Please report" in cli("solve sphere square.csv", status=70).err


def test_threads_hold_for_reading_too(cli, monkeypatch):
    read, counts = data_options.read, []
    monkeypatch.setattr(
        data_options, "read", lambda *given, **more: counts.append(thread_count()) or read(*given, **more)
    )
    cli("verify sphere square.csv --threads 7")
    assert counts == [7]


def test_a_files_text_cannot_command_the_terminal(cli):
    Path("odd.csv").write_text("x,y\n0,a\x1b[2J\n1,b\n")
    assert "a\\x1b[2J is negative" in cli("solve sphere odd.csv").out


def test_a_closed_pipe_is_no_error(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    words = ["solve", "sphere", "separable", "--save", str(tmp_path / "m")]
    done = subprocess.run(PROGRAM + words, stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == 0 and rs.load_solution(tmp_path / "m").status == "optimal"


def test_a_terminal_without_unicode_gets_the_formulas_in_ascii():
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    out = subprocess.run([*PROGRAM, "describe", "sphere"], env=env, capture_output=True, check=True).stdout
    assert b"||w||_2" in out and b">= 1" in out and b"\\u" not in out


def test_small_jobs_load_no_large_library():
    script = """
import sys
from robustsep.cli import main
assert main(["--help"]) == 0 and "numpy" not in sys.modules
for line in ("list", "describe erm", "solve --help", "predict --help", "solve soft_margin overlapping"):
    assert main(line.split()) == 0
    assert not sys.modules.keys() & {"cvxpy", "numba", "pandas", "sklearn", "matplotlib"}, line
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
