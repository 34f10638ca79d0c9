"""What a formulation or a cvxpy.Problem is, read from its record, its builders' docstrings and its tree."""

import contextlib
import inspect
import sys
from collections.abc import Mapping
from typing import Any

from robustsep.api.samples import in_symbols, legible_sample, names_in, numbers_of
from robustsep.atoms.tree.errors import Unsupported
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import BUILT_IN, lookup
from robustsep.modelling.building import is_tree
from robustsep.modelling.formulation import Builder, Formulation
from robustsep.results.description import Description, Formula, Statement

UNREADABLE = "derived from the primal. Once there is data, rs.describe(rs.build(...)) shows it"

Entries = dict[str, Statement | str]


def describe(name: Any, names: Mapping[str, Any] | None = None) -> Description:
    """The primal, the dual, how they pair up, and the parameters with their defaults.

    For a cvxpy.Problem, `names` says what to call its arrays and numbers, as in {"X": X, "C": 10}.
    """
    if is_tree(name):
        try:
            return Description("problem", _of_tree(name, names or {}))
        except Unsupported as reason:
            raise InputError(f"This problem cannot be written out, since {reason}.") from None
    formulation = lookup(name)
    parameters = [
        name if default is inspect.Parameter.empty else f"{name}={default!r}"
        for name, default in formulation.defaults.items()
    ]
    entries = _of_builders(formulation) | {
        "parameters": ", ".join(parameters),
        "task": "set by the loss" if callable(formulation.task) else str(formulation.task),
    }
    about = inspect.getdoc(sys.modules[formulation.primal.__module__]) if formulation in BUILT_IN else None
    return Description(f"{formulation.name}: {formulation.summary}".rstrip(": "), entries, about or "")


def _of_builders(formulation: Formulation) -> Entries:
    """Take each side from its docstring, and from the primal's tree where there is none."""
    stated = {"primal": _stated(formulation.primal), "dual": formulation.dual and _stated(formulation.dual) or ""}
    pairs = _arrows(formulation.multipliers)
    if all(stated.values()) or formulation.structure is not None:
        return stated | {"multipliers": pairs}
    read = _of_sample(formulation)
    entries = read | {side: text for side, text in stated.items() if text}
    if formulation.dual is not None and not stated["dual"]:  # the derived one says nothing about the one written
        entries = {"derived dual" if label == "dual" else label: entry for label, entry in entries.items()}
    return entries | ({"multipliers": pairs} if pairs else {})


def _of_sample(formulation: Formulation) -> Entries:
    """Build the primal on a little data, with its numbers as symbols if the builder can work with those."""
    for has_symbols in (True, False):
        with contextlib.suppress(Exception):  # a user's builder may fail in any way on data that it did not expect
            problem = formulation.pose(legible_sample(formulation.task_for({})), {})
            built = (in_symbols(problem) if has_symbols else problem).build()
            entries = _of_tree(built, names_in(problem.data))
            is_general = has_symbols or not numbers_of(problem)
            at_defaults = "" if is_general else "The numbers are those of the default parameters."
            from_data = "Other letters stand for arrays that the builder computes." if entries["where"] else ""
            return entries | {"where": f"{from_data} {at_defaults}".strip()}
    return {"primal": "", "dual": UNREADABLE}


def _of_tree(problem: Any, names: Mapping[str, Any]) -> Entries:
    from robustsep.api.duals import derived
    from robustsep.atoms.tree.reading import attributes_of
    from robustsep.results.derivation.symbols import sum_text
    from robustsep.results.derivation.writing import Writer

    try:
        dual = derived(problem, names)
    except InputError as error:
        writer, declared, entries = Writer(problem, names), [], {"dual": f"none. {error}"}
    else:
        writer, declared = dual.writer, [c for variable in problem.variables() for c in attributes_of(variable)]
        statement = _statement(dual.problem, sum_text(dual.gains), dual.constraint_texts())
        entries = {"dual": statement, "multipliers": _arrows(dual.pairs)}  # type: ignore[dict-item]
    objective = writer.text(problem.objective.expr)
    primal = _statement(problem, objective, [writer.constraint(c) for c in (*problem.constraints, *declared)])
    legend = [
        f"{name} is {' x '.join(map(str, shape))}" if len(shape) > 1 else f"{name} has {shape[0]:,} entries"
        for name, shape in writer.legend.items()
    ]
    return {"primal": primal, **entries, "where": ", ".join(legend)}


def _statement(problem: Any, objective: str, constraints: list[str]) -> Statement:
    return Statement(problem.objective.NAME[:3], Formula.parse(objective), tuple(map(Formula.parse, constraints)))


def _arrows(pairs: Mapping[str, str]) -> str:
    return ", ".join(f"{label} → {variable}" for label, variable in pairs.items())


def _stated(builder: Builder) -> Statement | str:
    """The problem that a builder's docstring states, or else the docstring as it is."""
    text = inspect.getdoc(builder) or ""
    return Statement.parse(text) or text
