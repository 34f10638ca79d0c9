"""Whatever changes a prediction makes `check` fail."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import robustsep as rs

RELEASED = Path(__file__).parents[1] / "files" / "released" / "version-1"
HULLS = [("convex_hull", {}), ("convex_hull", {"norm": np.inf}), ("reduced_hull", {"mu": 0.1})]


def with_plane(solution, w, b):
    certificate = replace(solution.certificate, point=replace(solution.certificate.point, w=w, b=b))
    return replace(solution, model=replace(solution.model, w=w, b=b), certificate=certificate)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize(("name", "params"), HULLS)
@pytest.mark.parametrize("seed", range(3))
def test_a_hull_plane_must_lie_midway(tmp_path, name, params, solver, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(40) % 2
    data = rs.Dataset(rng.normal(size=(40, 3)) + 5 * y[:, None] + 10 * seed, y, rng.integers(0, 4, 40))
    solution = rs.solve(name, data, solver=solver, **params)
    w, b = solution.w, solution.b
    assert rs.check(solution, data).ok and rs.certify(name, data, w=3 * w, b=3 * b, **params).ok
    assert rs.certify(name, data, w=w, **params).ok
    for shift in (50, -1e-4):
        with_plane(solution, w, b + shift).save(tmp_path / "moved")
        for certificate in (
            rs.check(tmp_path / "moved", data),
            rs.certify(name, data, w=w, b=b + shift, **params),
            rs.certify(name, data, w=w, b=b + shift, alpha=solution.alpha, **params),
            rs.audit(with_plane(solution, w, b + shift), data),
        ):
            assert not certificate.ok and "not midway" in certificate.faults[0]
    assert "unit norm" in rs.check(with_plane(solution, 2 * w, 2 * b), data).faults[0]


def edited(schema, place, **changes):
    features = list(schema.features)
    features[place] = replace(features[place], **changes)
    return replace(schema, features=tuple(features))


EDITS = {
    "centre": lambda schema: edited(schema, 0, center=0.0),
    "scale": lambda schema: edited(schema, 0, scale=1.0),
    "fill": lambda schema: edited(schema, 0, fill=99.0),
    "categories": lambda schema: edited(schema, 1, categories=schema.features[1].categories[::-1]),
    "labels": lambda schema: replace(schema, label_texts=schema.label_texts[::-1]),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_schema_is_rejected(tmp_path, edit):
    old = rs.load_solution(RELEASED / "error_bars.rsep")
    data = rs.load(RELEASED / "rocks.csv", schema=old.schema, warn=False)
    assert "schema" in rs.check(replace(old, schema=edit(old.schema)), data).faults[0]

    solution = rs.solve("soft_margin", data)
    replace(solution, schema=edit(solution.schema)).save(tmp_path / "edited")
    bare = rs.Dataset(data.X, data.y)
    assert rs.check(solution, bare).ok
    for given in (data, bare):
        assert "schema" in rs.check(tmp_path / "edited", given).faults[0]


def test_swapped_class_names_are_rejected_even_if_the_data_is_read_through_them(tmp_path):
    data = rs.load("breast_cancer", standardize=True)
    swapped = replace(data.schema, class_names=data.schema.class_names[::-1])
    replace(rs.solve("soft_margin", data), schema=swapped).save(tmp_path / "swapped")
    for given in (data, rs.load("breast_cancer", schema=swapped)):
        assert not rs.check(tmp_path / "swapped", given).ok


def test_the_same_rows_picked_another_way_are_accepted(tmp_path):
    rs.solve("soft_margin", rs.load("iris", classes=[1, 2])).save(tmp_path / "model")
    assert rs.check(tmp_path / "model", rs.load("iris").select(1, 2)).ok
