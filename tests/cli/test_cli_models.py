"""predict, check, export and audit."""

import csv
import io
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sklearn import metrics

import robustsep as rs
from robustsep.files.predictions import as_csv


def table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_new_data_is_read_as_the_training_data_was(cli):
    cli("solve hard_margin square.csv --standardize --save m")
    Path("new.csv").write_text("Z;note;X\n0;a;1\n5;b;NA\n1;c;2,5\n")
    outcome = cli("predict m new.csv --missing drop --output out.csv")
    rows = table(Path("out.csv").read_text())
    assert [(row["line"], row["prediction"]) for row in rows] == [("2", "left"), ("3", ""), ("4", "right")]
    assert [float(row["score"]) for row in rows[::2]] == pytest.approx([-0.5, 0.25])
    assert "No prediction for 1 row" in outcome.err and "accuracy" not in outcome.out
    assert table(cli("predict m new.csv --missing drop --output -").out) == rows


def test_the_flip_report_is_in_the_files_units(cli):
    cli("solve hard_margin bars.csv --errors {}_err --standardize --save m")  # the plane is x = 2
    assert cli("predict m bars.csv --json").json["robustness"]["radius"] == pytest.approx([2, 5, 4, 14])
    rows = table(cli("predict m bars.csv --rho 4 --output -").out)
    assert [float(row["flip_radius"]) for row in rows] == pytest.approx([0.5, 1.25, 0.5, 1.75])
    assert "line 2\n" in cli("predict m bars.csv --rho-scale 3").out


def test_the_flip_report_keeps_the_shape_that_the_model_was_trained_for(cli):
    w = cli("solve robust_soft_margin train.svm --rho 0.1 --uncertainty sphere --save m --json").json["w"]
    for option, norm in (("", 2), ("--uncertainty box", 1)):
        found = cli(f"predict m train.svm --rho 0.1 {option} --json").json
        assert found["robustness"]["radius"] == pytest.approx(np.abs(found["scores"]) / np.linalg.norm(w, norm) / 0.1)
    cli("solve kernel_svm train.svm --save m")
    assert "linear classifier" in cli("predict m train.svm --rho 0.1", status=2).err


def test_metrics_agree_with_scikit_learn(cli):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(60, 2)), rng.integers(0, 4, 60)
    y = np.digitize(X[:, 0] + rng.normal(size=60), [-0.5, 0.5])
    np.savez("three.npz", X=X, y=y, sample_weight=weights)
    cli("solve multiclass three.npz --loss multinomial --save m")
    found = cli("predict m three.npz --json").json
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, found["predictions"], sample_weight=weights)
    assert found["metrics"]["accuracy"] == pytest.approx(
        metrics.accuracy_score(y, found["predictions"], sample_weight=weights)
    )
    assert np.allclose(
        [[row["precision"], row["recall"]] for row in found["metrics"]["per_class"]], np.c_[precision, recall]
    )
    assert np.allclose(np.diff(np.log(found["probabilities"])), np.diff(found["scores"]))
    cli("solve svr three.npz --save m")
    found = cli("predict m three.npz --json").json
    for name, metric in {"r2": metrics.r2_score, "mean_absolute_error": metrics.mean_absolute_error}.items():
        assert found["metrics"][name] == pytest.approx(metric(y, found["predictions"], sample_weight=weights))


def test_rows_of_other_classes_are_predicted_and_not_scored(cli):
    solved = cli("solve soft_margin blobs --classes 0,1 --save m").out
    found, unlabelled = cli("predict m blobs --json"), cli("predict m blobs --no-label --json")
    assert found.json["predictions"] == unlabelled.json["predictions"] and len(found.json["predictions"]) == 60
    assert f"({found.json['metrics']['correct']} of 40)" in solved and "leaves out 20 rows" in found.err


def test_the_output_has_a_row_for_each_row_of_the_input(cli):
    cli("solve hard_margin bars.csv --save m")  # the plane is x = 2
    Path("new.csv").write_text(
        "name,x,x_err,code,depth,kind\na,0,1,007,-1.50,left\nb,,1,8,2,left\nc,6,,9,3,left\njunk\nd,3,2,,4,\n"
    )
    line = "predict m new.csv --drop-rows 5 --keep code,depth"
    for _ in range(2):  # it replaces its own earlier output
        assert "(1 of 2)" in cli(f"{line} --output out.csv").out
    names = ("line", "name", "code", "depth", "prediction", "label", "can_flip", "reason")
    assert [[row[name] for name in names] for row in table(Path("out.csv").read_text())] == [
        ["2", "a", "007", "-1.50", "left", "left", "False", ""],
        ["3", "b", "8", "2", "", "left", "", "missing 'x'"],
        ["4", "c", "9", "3", "right", "left", "", "missing 'x_err'"],
        ["5", "", "", "", "", "", "", "left out by drop_rows"],
        ["6", "d", "", "4", "right", "", "True", ""],
    ]
    found = cli(f"{line} --rho 1 --json").json
    assert found["predictions"] == ["left", None, "right", None, "right"] and found["data"]["places"] == [2, 3, 4, 5, 6]
    assert found["robustness"]["radius"] == pytest.approx([2, None, 4, None, 1])
    assert "Cells are missing" in cli(f"{line} --missing error", status=2).err
    assert "Unknown column 'colour'" in cli(f"{line} --keep colour", status=2).err
    assert "--force" in cli("predict m new.csv --drop-rows 5 --output out.csv", status=2).err


def test_a_one_class_model_counts_rows_of_every_class(cli):
    cli("solve one_class blobs --classes 0 --save m")
    found = cli("predict m blobs --json").json
    assert found["metrics"]["inside"] == pytest.approx(found["predictions"].count(1) / 60)


def test_rows_of_classes_that_were_not_chosen_are_blank(cli):
    cli("solve soft_margin train.svm --save m")
    found = cli("predict m train.svm --classes 1 --json").json
    chosen = (rs.load("train.svm").y == 1).tolist()
    assert [label is not None for label in found["predictions"]] == chosen == [not why for why in found["reasons"]]


def test_labels_that_the_model_does_not_know(cli):
    cli("solve hard_margin square.csv --save m")
    Path("new.csv").write_text("x,z,kind\n0,0,left\n4,0,unsure\n")
    found = cli("predict m new.csv --json").json["metrics"]
    assert (found["accuracy"], found["unknown_labels"]) == (0.5, ["unsure"])
    assert "knows none of the labels" in cli("predict m new.csv --classes unsure --rho 1").out


@pytest.mark.parametrize("names", [None, ("x", "z")])
def test_a_model_from_arrays_reads_files(cli, names):
    rs.solve("sphere", rs.Dataset([[0, 0], [4, 0]], ["left", "right"], feature_names=names)).save("m")
    assert cli("predict m square.csv --label kind --json").json["metrics"]["accuracy"] == 1


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =A1", "\t=A1", "a;=A1", "a\n=A1", '"=A1'])
def test_text_cannot_become_a_formula(text):
    content = as_csv({text: np.array([-1.5]), "label": np.array([text])}).decode()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(content), delimiter=separator) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells if not cell.startswith("-1.5"))
    assert table(content)[0]["label"].replace("'", "") == text


def test_ordinary_text_and_every_digit_survive():
    content = as_csv({"label": np.array(['naïve, "a-b"']), "score": np.array([-1 / 3])})
    assert content.startswith(b"\xef\xbb\xbf")
    assert table(content.decode()) == [{"label": 'naïve, "a-b"', "score": repr(-1 / 3)}]


def test_check_rejects_other_data_and_a_changed_file(cli):
    options = "--features x --standardize --label kind"
    cli(f"solve sphere square.csv {options} --save m")
    assert cli("check m square.csv --exact --json").json["certificate"]["exact"]
    assert "ok" in cli(f"check m square.csv {options}").out
    Path("other.csv").write_text(Path("square.csv").read_text().replace("4,1", "5,1"))
    assert "not the data that was solved" in cli("check m other.csv", status=1).out
    Path("m").write_bytes(Path("m").read_bytes()[:-100])
    cli("check m square.csv", status=2)


@pytest.mark.parametrize(
    ("name", "tool"), [("soft_margin --no-intercept", "liblinear-predict"), ("kernel_svm", "svm-predict")]
)
def test_an_exported_model_predicts_the_same_and_passes_its_audit(cli, name, tool):
    cli(f"solve {name} train.svm --C 2 --save m")
    assert tool.startswith(cli("export m theirs --json").json["format"].replace("libsvm", "svm"))
    ours = cli("predict m train.svm --json").json["predictions"]
    assert cli("predict theirs train.svm --json").json["predictions"] == ours
    assert cli("audit theirs train.svm --C 2 --json").json["changed"] == 0
    assert cli("audit theirs train.svm --C 0.02 --json", status=1).json["excess"] > 0.01
    assert cli("audit m train.svm --json").json["ok"]
    if shutil.which(tool):
        subprocess.run([tool, "train.svm", "theirs", "out"], check=True, capture_output=True)
        assert np.loadtxt("out").tolist() == ours


def test_a_liblinear_model_settles_ties_its_own_way_and_takes_narrower_data(cli):
    Path("theirs").write_text("solver_type L2R_LR\nnr_class 2\nlabel 0 1\nnr_feature 2\nbias -1\nw\n1\n3\n")
    Path("new.svm").write_text("0 1:8\n1 1:0\n1 1:-2\n")
    found = cli("predict theirs new.svm --rho 1 --json").json
    assert found["predictions"] == [0, 1, 1] and found["robustness"]["radius"] == [2, 0, 0.5]
    assert "training data" in cli("predict theirs new.svm --standardize", status=2).err


def test_predictions_come_back_as_a_sheet_with_the_samples_names(cli):
    cli("solve hard_margin bars.csv --save model")
    Path("new.csv").write_text("Sample,x\n007,1 ± 2\nlost,\n=A1,6 ± 0\n", "utf-8")
    cli("predict model new.csv --missing drop --output out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [row[:5] for row in sheet.values] == [
        ("line", "Sample", "prediction", "flip_radius", "can_flip"),
        (2, "007", "left", pytest.approx(0.5), True),
        (3, "lost", None, None, None),
        (4, "=A1", "right", "inf", False),
    ]
    assert sheet["B4"].data_type == "s"


def test_cv_says_when_its_model_is_useless(cli):
    Path("flat.csv").write_text("x,kind\n" + "1,a\n1,a\n1,b\n" * 2)
    assert "same prediction" in cli("cv soft_margin flat.csv --C 1,2 --folds 2 --save model").err


def test_check_takes_a_built_in_sets_class_names_from_the_set(cli):
    data = rs.load("iris", classes=[0, 1])
    swapped = replace(data.schema, class_names=data.schema.class_names[::-1])
    rs.solve("sphere", rs.load("iris", schema=swapped, warn=False)).save("m")
    assert "class names" in cli("check m iris", status=1).out
