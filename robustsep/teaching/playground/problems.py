"""The problems that the playground offers, and their formulas in MathML."""

import functools
from dataclasses import dataclass, field
from typing import Any

from robustsep.api.describing import describe
from robustsep.results.description import SENSES, Formula, Statement
from robustsep.teaching.mathml import to_mathml


@dataclass(frozen=True)
class Choice:
    """`sliders` names the parameters that the user sets. `norm` is the subscript of the norm that errors put on w."""

    formulation: str
    sliders: tuple[str, ...] = ()
    fixed: dict[str, Any] = field(default_factory=dict)
    norm: int | None = None


PROBLEMS = {
    "largest spheres": Choice("sphere"),
    "largest boxes": Choice("box"),
    "hard margin": Choice("hard_margin"),
    "slack LP": Choice("slack_lp"),
    "soft margin": Choice("soft_margin", ("C",)),
    "robust, spheres": Choice("robust_soft_margin", ("C", "rho"), {"uncertainty": "sphere"}, norm=2),
    "robust, boxes": Choice("robust_soft_margin", ("C", "rho"), {"uncertainty": "box"}, norm=1),
    "kernel SVM": Choice("kernel_svm", ("C", "gamma")),
}
KERNELS: dict[str, dict[str, Any]] = {
    "Gaussian": {"kernel": "rbf"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1.0},
    "cubic": {"kernel": "poly", "degree": 3, "coef0": 1.0},
}
KERNEL_FORMULAS = {
    "Gaussian": "Kᵢⱼ = exp(−γ‖xᵢ − xⱼ‖²)",
    "quadratic": "Kᵢⱼ = (γxᵢᵀxⱼ + 1)²",
    "cubic": "Kᵢⱼ = (γxᵢᵀxⱼ + 1)³",
}
# robust_soft_margin is stated for any loss, penalty and set. This is its form for the hinge, L2 and a ball.
ROBUST = {
    "primal": "min  ½‖w‖₂² + C Σ sᵢ   s.t.   yᵢ(wᵀxᵢ + b) − ρ‖w‖{norm} ≥ 1 − sᵢ,   s ≥ 0",
    "dual": "max  Σ αᵢ − ½‖Σ αᵢyᵢ(xᵢ + uᵢ)‖₂²   s.t.   ‖uᵢ‖{dual_norm} ≤ ρ,   Σ αᵢyᵢ = 0,   0 ≤ α ≤ C",
}


def statement(problem: str, side: str) -> Statement:
    """The primal or the dual, for rows that all have weight 1."""
    choice = PROBLEMS[problem]
    if choice.norm is not None:
        norm, dual_norm = ("₂", "₂") if choice.norm == 2 else ("₁", "∞")
        text = ROBUST[side].format(norm=norm, dual_norm=dual_norm)
    else:
        weighted = describe(choice.formulation).entries[side]
        assert isinstance(weighted, Statement)
        text = weighted.text.replace("cᵢ", "").replace("C c", "C").replace("≤ c", "≤ 1")
    stated = Statement.parse(text)
    assert stated is not None
    return stated


@functools.cache
def formula_html(problem: str, side: str) -> str:
    """A list of the objective and the constraints. Those that hold row by row have the class `per-row`."""
    stated = statement(problem, side)
    constraints = "".join(
        f'<span class="{"shared" if "Σ" in constraint.text else "per-row"}">{mathml(constraint)}</span>'
        for constraint in stated.constraints
    )
    return (
        f"<dt>{SENSES[stated.sense]}</dt><dd>{mathml(stated.objective)}</dd><dt>subject to</dt><dd>{constraints}</dd>"
    )


@functools.cache
def mathml(formula: Formula) -> str:
    return to_mathml(formula.latex)
