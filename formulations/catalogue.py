"""Every formulation, by name."""

from robustsep.data.errors import InputError, unknown
from robustsep.modelling.formulation import Formulation

from . import (
    box,
    convex_hull,
    enclosing_ball,
    erm,
    feasibility,
    hard_margin,
    kernel_svm,
    kernel_svr,
    minimax_probability,
    multiclass,
    one_class,
    reduced_hull,
    robust_soft_margin,
    slack_lp,
    soft_margin,
    sphere,
    svr,
    wasserstein,
)

BUILT_IN = (
    feasibility.FORMULATION,
    slack_lp.FORMULATION,
    hard_margin.FORMULATION,
    soft_margin.FORMULATION,
    sphere.FORMULATION,
    box.FORMULATION,
    convex_hull.FORMULATION,
    reduced_hull.FORMULATION,
    robust_soft_margin.FORMULATION,
    erm.FORMULATION,
    svr.FORMULATION,
    multiclass.FORMULATION,
    kernel_svm.FORMULATION,
    kernel_svr.FORMULATION,
    one_class.FORMULATION,
    wasserstein.FORMULATION,
    minimax_probability.FORMULATION,
    enclosing_ball.FORMULATION,
)
_by_name = {formulation.name: formulation for formulation in BUILT_IN}


def names() -> list[str]:
    """The names that `solve` takes."""
    return list(_by_name)


def lookup(name: str | Formulation) -> Formulation:
    if isinstance(name, Formulation):
        return name
    if not isinstance(name, str) or name not in _by_name:
        raise unknown("formulation", name, _by_name)
    return _by_name[name]


def register(formulation: Formulation) -> Formulation:
    """Make a formulation available by name. Registering a name again replaces it, as a notebook needs."""
    if not isinstance(formulation, Formulation):
        raise InputError("register takes a Formulation(name, primal).")
    if _by_name.get(formulation.name) in BUILT_IN:
        raise InputError(f"{formulation.name!r} is a built-in formulation; choose another name.")
    formulation.task_for({})
    _by_name[formulation.name] = formulation
    return formulation
