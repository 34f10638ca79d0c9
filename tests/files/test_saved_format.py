"""The saved format has names of its own, and older files keep their meaning."""

import dataclasses
import json
import zipfile

import pytest
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.files.saved import records
from robustsep.results.fitted import LinearModel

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
    assert rs.load_solution(path).params == lookup("erm").defaults | {"C": 3}
    assert rs.check(path, DATA).ok
