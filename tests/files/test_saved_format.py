"""The saved format has names of its own, and older files keep their meaning."""

import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import robustsep as rs
from robustsep.files.saved import records
from robustsep.results.fitted import LinearModel

RELEASED = Path(__file__).with_name("released") / "version-1"
DATA = rs.Dataset([[0, 0], [3, 4], [-1, 0], [2, 2]], ["no", "yes", "no", "yes"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rsep"


def test_the_table_names_every_field():
    for kind, names in [*records.RECORDS.values(), (rs.Solution, records.SOLUTION | {"": "data"})]:
        assert set(names.values()) == {field.name for field in dataclasses.fields(kind)}


def test_a_renamed_class_reads_and_writes_the_same_file(path, monkeypatch):
    @dataclasses.dataclass
    class Plane:
        offset: float
        normal: list

    solution = rs.solve("soft_margin", DATA)
    solution.save(path)
    before = path.read_bytes()
    monkeypatch.setitem(records.RECORDS, "LinearModel", (Plane, {"w": "normal", "b": "offset"}))
    loaded = rs.load_solution(path)
    assert (loaded.model.normal.tolist(), loaded.model.offset) == (solution.w.tolist(), solution.b)
    loaded.save(path)
    assert path.read_bytes() == before
    assert json.loads(zipfile.ZipFile(path).read("solution.json"))["fields"]["model"]["record"][0] == "LinearModel"


def test_a_class_without_a_saved_name_is_refused(path):
    class Mine(LinearModel):
        pass

    solution = rs.solve("soft_margin", DATA)
    with pytest.raises(rs.InputError, match="its model holds a Mine"):
        dataclasses.replace(solution, model=Mine(solution.w, solution.b)).save(path)


def test_parameters_that_a_file_lacks_take_their_defaults(path):
    dataclasses.replace(rs.solve("erm", DATA, C=3), params={"C": 3}).save(path)
    assert rs.load_solution(path).params == rs.solve("erm", DATA, C=3).params
    assert rs.check(path, DATA).ok


def test_version_1_is_migrated_and_saved_as_version_2(path):
    old = rs.load_solution(RELEASED / "error_bars.rsep")
    data = rs.load(RELEASED / "rocks.csv", schema=old.schema, warn=False)
    assert old.fingerprint["reading"] is None and old.params["rho"].shape == (14, 4)
    old.save(path)
    assert json.loads(zipfile.ZipFile(path).read("solution.json"))["version"] == 2
    assert (rs.load_solution(path).decision_function(data) == old.decision_function(data)).all()
    assert rs.check(path, data, rho=old.params["rho"]).ok


def arrays_in(path):
    with zipfile.ZipFile(path) as archive:
        return [np.load(archive.open(name)) for name in archive.namelist()[1:]]


@pytest.mark.parametrize("scale", [1, 2, 0.1, 10**0.25, np.pi / 7])
def test_error_bars_by_cell_stay_out_of_the_file_and_come_back_with_the_data(path, scale):
    X = np.random.default_rng(0).uniform(1, 9, (30, 2)).round(3)
    rows = [f"{a} ± 2%,{b} ± 2%,{'yes' if a > b else 'no'}" for a, b in X]
    table = path.with_name("table.csv")
    table.write_text("\n".join(["a,b,label", *rows]), "utf-8")
    data = rs.load(table, warn=False)
    solution = rs.path("robust_soft_margin", data, rho_scale=[scale])[0]
    solution.save(path)
    assert all(array.shape != X.shape for array in arrays_in(path))
    loaded = rs.load_solution(path)
    assert rs.check(path, data).ok and rs.audit(loaded, data).ok

    bare = rs.Dataset(data.X, data.y)
    assert rs.check(path, bare, rho=solution.params["rho"]).ok
    with pytest.raises(rs.InputError, match="Pass the same rho="):
        rs.check(path, bare)
    with pytest.raises(rs.InputError, match="not the one"):
        rs.check(path, bare, rho=solution.params["rho"][::-1])
    assert loaded.plot(rs.plots.new_figure(window=False).subplots(), data=data).has_data()


def test_error_bars_that_rows_share_are_kept(path):
    rs.solve("robust_soft_margin", DATA, rho=[0.1, 0.2]).save(path)
    assert rs.load_solution(path).params["rho"] == [0.1, 0.2] and rs.check(path, DATA).ok
    with pytest.raises(rs.InputError, match="another rho"):
        rs.check(path, DATA, rho=0.5)
