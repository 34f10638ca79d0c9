"""What a formulation is, read from its record and its builders."""

import inspect
import sys

from robustsep.formulations.catalogue import BUILT_IN, lookup
from robustsep.modelling.formulation import Builder, Formulation
from robustsep.results.description import Description, Statement


def describe(name: str | Formulation) -> Description:
    """The primal, the dual, how they pair up, and the parameters with their defaults."""
    formulation = lookup(name)
    parameters = [
        name if default is inspect.Parameter.empty else f"{name}={default!r}"
        for name, default in formulation.defaults.items()
    ]
    pairs = [f"{label} → {variable}" for label, variable in formulation.multipliers.items()]
    entries = {
        "primal": _stated(formulation.primal),
        "dual": "none" if formulation.dual is None else _stated(formulation.dual),
        "multipliers": ", ".join(pairs),
        "parameters": ", ".join(parameters),
        "task": "set by the loss" if callable(formulation.task) else str(formulation.task),
    }
    about = inspect.getdoc(sys.modules[formulation.primal.__module__]) if formulation in BUILT_IN else None
    return Description(f"{formulation.name}: {formulation.summary}".rstrip(": "), entries, about or "")


def _stated(builder: Builder) -> Statement | str:
    """The problem that a builder's docstring states, or else the docstring as it is."""
    text = inspect.getdoc(builder) or ""
    return Statement.parse(text) or text
