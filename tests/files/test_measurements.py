"""Error bars as scientists write them: each form gives the same bars, or an error that names the cause."""

import csv

import numpy as np
import openpyxl
import pytest

import robustsep as rs

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

X, RHO = [[12.5, 7], [-40, 9]], [[0.25, 0], [2, 0]]
FORMS = {
    "suffix": "mass,mass_err,z|12.5,0.25,7|-40,2,9",
    "prefix": "Error of mass,mass,z|0.25,12.5,7|2,-40,9",
    "camel case": "mass,massErr,z|12.5,0.25,7|-40,2,9",
    "units": "Mass (g),z,Mass error (g)|12.5,7,0.25|-40,9,2",
    "units in the name": "mass_g,mass_err_g,z|12.5,0.25,7|-40,2,9",
    "a level": "mass (g),mass err (95% CI),z|12.5,0.25,7|-40,2,9",
    "bare": "mass,+/-,z|12.5,±0.25,7|-40,±2,9",
    "both sides": "mass,err_lo,err_hi,z|12.5,0.25,0.25,7|-40,-2,2,9",
    "astronomers'": "mass,mass_err1,mass_err2,z|12.5,0.25,-0.25,7|-40,2,-2,9",
    "in the cell": "mass,z|12.5 ± 0.25,7|-40+/-2,9",
    "both sides in the cell": "mass,z|12.5 +0.25/-0.25,7|-40 ± 2,9",
    "decimal commas": 'mass,z|"12,5 ± 0,25",7|-40 ± 2,9',
    "percent in the cell": "mass,z|12.5 ± 2%,7|-40 ± 2,9",
    "percent signs": "mass,mass_err,z|12.5,2%,7|-40,5 %,9",
    "percent in the name": "mass (g),mass err (%),z|12.5,2,7|-40,5,9",
    "percent in the units": "mass,mass_err,z|g,%,|12.5,2,7|-40,5,9",
    "fractions": "mass,mass_rel_err,z|12.5,0.02,7|-40,0.05,9",
    "percentage points": "mass (%),mass err (%),z|12.5,0.25,7|-40,2,9",
    "points in the cell": "mass (%),z|12.5 ± 0.25%,7|-40 ± 2,9",
}


@pytest.fixture(params=["csv", "xlsx"])
def table(request, tmp_path):
    """Write rows, given with bars between them, and add a label."""

    def table(text):
        lines = text.split("|")
        labels = ["kind", *[""] * (len(lines) - 3), "granite", "basalt"]
        lines, path = [f"{line},{label}" for line, label in zip(lines, labels)], tmp_path / "table"
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for row in csv.reader(lines):
                book.active.append(row)
            book.save(path)
        else:
            path.write_text("\n".join(lines), "utf-8")
        return path

    return table


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bars(table, form):
    data = rs.load(path := table(FORMS[form]))
    for found in (data, rs.load(path, schema=data.schema)):
        assert found.X.tolist() == X
        np.testing.assert_allclose(rs.error_bars(found)["rho"], RHO, rtol=1e-15)


def test_new_data_may_write_its_bars_in_another_way(table):
    others = ("in the cell", "both sides", "percent in the units")
    for first, second in [("in the cell", "suffix"), *(("suffix", other) for other in others)]:
        schema = rs.load(table(FORMS[first])).schema
        assert rs.error_bars(rs.load(table(FORMS[second]), schema=schema))["rho"].tolist() == RHO
    schema = rs.load(table("mass,z|1 ± 1,2 ± 1|3 ± 1,4 ± 1")).schema
    with pytest.raises(rs.InputError, match="none for 'z'"):
        rs.load(table(FORMS["in the cell"]), schema=schema)


def test_lopsided_bars_keep_their_sides(table):
    for text in ("m|5 +2 -1|6 +4 -3", "m,m_err_minus,m_err_plus|5,1,2|6,3,4", "m,err+,err-|5,2,1|6,4,3"):
        bars = rs.error_bars(rs.load(table(text)))
        assert (bars["rho_below"].tolist(), bars["rho_above"].tolist()) == ([[1], [3]], [[2], [4]])


def test_stated_columns(table):
    path = table(FORMS["units"])
    assert rs.load(path, features="*").p == 3 and not rs.error_bars(rs.load(path, features="mass,z"))
    for options in ({"errors": "{} error"}, {"errors": "mass=mass error"}, {"errors": "auto", "features": "mass,z"}):
        assert rs.error_bars(rs.load(path, **options))["rho"].tolist() == RHO
    shared = rs.load(table("a,b,e|100,200,1%|300,400,2%"), errors="a=e,b=e")
    assert rs.error_bars(shared)["rho"].tolist() == [[1, 2], [6, 8]]


@pytest.mark.parametrize(
    "text", ["x,x_std|1,-1|3,1", "job,job_error|4,0|3,1", "price,sigma|1,2|3,4", "x,err_lo|1,2|3,4"]
)
def test_other_columns_stay_features(table, text):
    assert rs.load(table(text)).p == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass (g),mass err (mg)|1,2|3,4", "another unit"),
        ("mass,mass_sd,mass_se|1,2,2|3,4,4", "Both 'mass_sd' and 'mass_se'"),
        ("mass,mass_err|1 ± 1,2|3 ± 1,4", "in its cells, and also"),
        ("mass,z|1 ± 1,2|3,4", "missing: '± in mass'"),
    ],
)
def test_doubtful_bars_are_refused(table, text, message):
    with pytest.raises(rs.InputError, match=message):
        rs.load(table(text))


def test_a_last_error_bar_leaves_the_label_open(write):
    path = write("t,x,y,y_err\n1,5,2,0.5\n2,6,4,0.5\n")
    with pytest.raises(rs.InputError, match="Name the label"):
        rs.load(path)
    assert rs.load(path, label="y").feature_names == ("t", "x")


@pytest.mark.parametrize(
    ("cells", "formats", "expected"),
    [
        ((50, 0.02), ("0", "0.0%"), 1),
        ((50, 2), ("0", '0"%"'), 1),
        ((0.5, 0.02), ("0%", "0%"), 0.02),
        ((0.5, 2), ("0%", "0"), None),
    ],
)
def test_a_sheets_percent_format_counts(tmp_path, cells, formats, expected):
    book = openpyxl.Workbook()
    book.active.append(["x", "x_err", "kind"])
    book.active.append([*cells, "a"])
    book.active["A2"].number_format, book.active["B2"].number_format = formats
    book.save(path := tmp_path / "book.xlsx")
    if expected is None:
        with pytest.raises(rs.InputError, match="formatted as a percentage"):
            rs.load(path)
    else:
        data = rs.load(path)
        assert (data.X.item(), rs.error_bars(data)["rho"].item()) == (cells[0], pytest.approx(expected))


def test_robustness_takes_the_files_bars_and_refuses_other_units(write):
    path = write("x,kind\n0 ± 1,a\n40 ± 40,b\n")
    data = rs.load(path, standardize=True)
    model = rs.solve("hard_margin", data)
    assert rs.robustness(model, data).radius == pytest.approx([20, 0.5])
    for other in (rs.load(path), rs.load(write("x,kind\n1,a\n9,b\n"), standardize=True)):
        with pytest.raises(rs.InputError, match="schema=model.schema"):
            rs.robustness(model, other)


@pytest.mark.parametrize(
    ("plain", "name"),
    [("mag", "abs_mag"), ("humidity", "rel_humidity"), ("gas", "gas_frac"), ("t", "t_low"), ("t", "pos")],
)
def test_a_bar_belongs_to_the_longest_name_that_fits(table, plain, name):
    data = rs.load(table(f"{name},{plain},{name}_err|10,5,2|20,7,3"))
    assert data.feature_names == (name, plain) and rs.error_bars(data)["rho"].tolist() == [[2, 0], [3, 0]]
    bars = rs.error_bars(rs.load(table(f"{name},{plain},{name}_err_low,{name}_err_high|10,5,1,2|20,7,3,4")))
    assert (bars["rho_below"].tolist(), bars["rho_above"].tolist()) == ([[1, 0], [3, 0]], [[2, 0], [4, 0]])


def test_limits_beside_a_feature_do_not_take_its_bars(table):
    bars = rs.error_bars(rs.load(table("m,m_lo,m_err_lo,m_err_hi|5,4,1,2|6,3,3,4")))
    assert (bars["rho_below"].tolist(), bars["rho_above"].tolist()) == ([[1, 0], [3, 0]], [[2, 0], [4, 0]])
