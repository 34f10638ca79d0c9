"""Formulas are typeset from the builders' docstrings, and results show what a reader looks for."""

import copy
import inspect
import pickle
import re

import numpy as np
import pytest
from robustsep.formulations.catalogue import BUILT_IN

import robustsep as rs
from robustsep.api.summary import affine_text
from robustsep.results.description import Statement
from robustsep.results.notation import to_latex

STUDY = rs.Dataset([[0, 0], [3, 4]], ["fail", "pass"], feature_names=["hours", "<b>sleep"])


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("½‖w‖₂² + C Σ cᵢsᵢ", r"\tfrac{1}{2} \lVert w \rVert_{2}^{2} + C \sum_{i} c_{i} s_{i}"),
        ("yᵢ(wᵀxᵢ + b) ≥ 1", r"y_{i} ( w^{\top} x_{i} + b ) \ge 1"),
        ("‖w‖* ≤ ‖v‖∞ − R*(v)", r"\lVert w \rVert_{*} \le \lVert v \rVert_{\infty} - R^{*} ( v )"),
        ("ΣΣ αᵢαⱼKᵢⱼ + Σ bₖ", r"\sum_{i,j} \alpha_{i} \alpha_{j} K_{ij} + \sum_{k} b_{k}"),
        ("Ccᵢ(e_yᵢ − pᵢ)", r"C c_{i} ( e_{y_{i}} - p_{i} )"),
        ("max(0, |r|) in each class", r"\operatorname{max} ( 0 , \lvert r \rvert ) \text{ in each class}"),
        ("5% < $2", r"5 \% \lt \$ 2"),
    ],
)
def test_notation(text, latex):
    assert to_latex(text) == latex


@pytest.mark.parametrize("formulation", BUILT_IN, ids=lambda formulation: formulation.name)
def test_every_built_in_is_typeset_from_its_docstrings(formulation):
    description = rs.describe(formulation.name)
    for side in ("primal", "dual"):
        statement = description.entries[side]
        assert isinstance(statement, Statement) and statement.latex.isascii()
        assert statement.text in description
        assert statement.latex in description.latex and f"$$\n{statement.latex}\n$$" in description._repr_markdown_()
    assert description.entries["primal"].text == inspect.getdoc(formulation.primal)


def test_a_description_is_text_that_can_be_copied():
    description = rs.describe("sphere")
    assert repr(description) == description and "max  Σ αᵢ   s.t.   ‖Σ αᵢyᵢxᵢ‖₂ ≤ 1" in description
    assert pickle.loads(pickle.dumps(description)).latex == copy.deepcopy(description).latex == description.latex


def test_a_users_words_stay_text():
    def primal(data):
        """costs $5 or $6 <script>"""

    markdown = rs.describe(rs.Formulation("*mine*", primal, primal))._repr_markdown_()
    assert "costs" in markdown and not re.search(r"\$|<script|\*mine", markdown)


def test_a_solution_shows_its_plane_and_parameters():
    solution = rs.solve("soft_margin", STUDY, C=10)
    text, page = repr(solution), solution._repr_html_()
    assert "C=10" in text and "f(x) = 0.24 hours + 0.32 <b>sleep − 1" in text and "pass where f(x) > 0" in text
    assert "≤ optimum ≤" in text and "slackness" not in text
    assert "0.32 &lt;b&gt;sleep" in page and page.index("<details>") < page.index("slackness")


def test_other_models_are_shown_briefly():
    wide = rs.Dataset(np.random.default_rng(0).normal(size=(40, 30)), np.arange(40) % 8)
    assert repr(rs.solve("multiclass", wide)).count("24 smaller weights") == 5
    assert "over 2 support vectors" in repr(rs.solve("kernel_svm", STUDY))
    assert "no point is feasible (proved)" in repr(rs.solve("sphere", rs.load("xor", n=8)))
    moons = rs.load("moons", n=10)
    assert "rho=(10 x 2 values)" in repr(rs.solve("robust_soft_margin", moons, rho=np.full((10, 2), 0.1)))
    assert affine_text(np.array([-1.0, 0, 2]), 1e-17) == "−x₁ + 2 x₃" and affine_text(np.zeros(2), 0.0) == "0"


def test_tables_have_headers():
    def headers(result, scope):
        return re.findall(rf'<th scope="{scope}"[^>]*>([^<]*)', result._repr_html_())

    assert {"problem", "objective", "identity", "left side"} <= set(headers(rs.verify(STUDY, "sphere"), "col"))
    assert headers(rs.path("soft_margin", STUDY, C=[1, 2]), "col")[0] == "C"
    assert "lower bound" in headers(rs.solve("sphere", STUDY).certificate, "row")
