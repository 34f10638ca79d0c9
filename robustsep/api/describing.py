"""What a formulation is, read from its record and its builders."""

import inspect
import sys

from robustsep.formulations.catalogue import BUILT_IN, lookup
from robustsep.modelling.formulation import Formulation


class Description(str):
    """Text that shows without quotes at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def describe(name: str | Formulation) -> Description:
    """The primal, the dual, how they pair up, and the parameters with their defaults."""
    formulation = lookup(name)
    parameters = [
        name if default is inspect.Parameter.empty else f"{name}={default!r}"
        for name, default in formulation.defaults.items()
    ]
    pairs = [f"{label} → {variable}" for label, variable in formulation.multipliers.items()]
    dual = "none" if formulation.dual is None else inspect.getdoc(formulation.dual)
    facts = {
        "primal": inspect.getdoc(formulation.primal),
        "dual": dual,
        "multipliers": ", ".join(pairs),
        "parameters": ", ".join(parameters),
        "task": "set by the loss" if callable(formulation.task) else str(formulation.task),
    }
    about = inspect.getdoc(sys.modules[formulation.primal.__module__]) if formulation in BUILT_IN else None
    table = "\n".join(f"  {label:<12} {text}" for label, text in facts.items() if text)
    return Description(
        "\n\n".join(filter(None, [f"{formulation.name}: {formulation.summary}".rstrip(": "), about, table]))
    )
