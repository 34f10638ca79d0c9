"""What `load` did to a table goes with it into solving and predicting."""

import numpy as np
import pytest

import robustsep as rs

ROWS = "mass,mass_err,kind\n" + "".join(f"{10 + i},{0.1 * (i + 1):.1f},{'ab'[i > 3]}\n" for i in range(8))


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "samples.csv").write_text(ROWS)
    return path


def test_a_standardised_model_refuses_data_in_other_units(table):
    model = rs.solve("soft_margin", rs.load(table, standardize=True, warn=False))
    with pytest.raises(rs.InputError, match="schema=model.schema"):
        model.predict(rs.load(table, warn=False))
    assert "".join(model.predict(rs.load(table, schema=model.schema, warn=False))) == "aaaabbbb"


def test_the_error_bars_of_a_table_are_the_default(table):
    data = rs.load(table, warn=False)
    answer = rs.solve("robust_soft_margin", data)
    assert np.allclose(answer.params["rho"].ravel(), np.arange(1, 9) / 10)
    assert answer.objective > rs.solve("robust_soft_margin", data, rho=0).objective * 1.1
    assert rs.separability(data, uncertainty="box").upper == pytest.approx(1 / 0.9)


def test_rho_scale_multiplies_the_error_bars_of_a_table(table):
    data = rs.load(table, warn=False)
    expected = [rs.solve("robust_soft_margin", data, rho=k * rs.error_bars(data)["rho"]).objective for k in (0, 1, 2)]
    assert rs.path("robust_soft_margin", data, rho_scale=[0, 1, 2]).objectives == pytest.approx(expected, rel=1e-6)
    assert expected[0] < expected[1] < expected[2]
