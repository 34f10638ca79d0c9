"""From a problem to its form, and from an earlier answer to a start."""

from weakref import WeakKeyDictionary

import numpy as np

from robustsep.modelling.formulation import Problem
from robustsep.modelling.structures import ClassRisk, Hull, Margin, Risk
from robustsep.operators.sharing import rows_for_solving
from robustsep.solvers.forms.iterate import Iterate
from robustsep.solvers.forms.linear import Form, linear_form
from robustsep.solvers.forms.many_classes import ClassForm
from robustsep.solvers.run import Run

AnyForm = Form | ClassForm

_forms: WeakKeyDictionary[Problem, AnyForm] = WeakKeyDictionary()  # each step of the plan asks for it


def is_linear(problem: Problem) -> bool:
    """Whether the problem's answer is one plane in the space of the data."""
    return type(problem.structure) in (Risk, Margin, Hull)


def form_of(problem: Problem) -> Form:
    """Return the form of a linear problem."""
    form = any_form_of(problem)
    assert isinstance(form, Form)
    return form


def any_form_of(problem: Problem) -> AnyForm:
    if problem not in _forms:
        data, shape = problem.data, problem.structure
        rows = rows_for_solving(data.X)
        if isinstance(shape, ClassRisk):
            cost = shape.C * data.sample_weight
            _forms[problem] = ClassForm(rows, data.y, cost, shape.loss, shape.penalty, shape.intercept, shape.classes)
        else:
            _forms[problem] = linear_form(problem, rows)
    return _forms[problem]


def start_for(form: AnyForm, run: Run) -> Iterate | None:
    """Return the run's start as an iterate, unless it would be no guide."""
    if run.start is None or run.start.w is None:
        return None
    point = run.start.rounded()
    if isinstance(form, Form):
        return Iterate(form.penalty.within_bounds(point.w), point.b, point.alpha)
    if len(point.w) != form.classes:
        return None
    start = Iterate(point.w, point.b + np.zeros(form.classes), point.alpha)
    return start if form.value(start) <= 2 * form.value_at_zero else None  # an earlier method may have run away
