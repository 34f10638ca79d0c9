"""Options for the solver, and for the formulations' parameters, which are read from their records."""

import inspect
import itertools
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any

from robustsep.atoms.sets import SETS
from robustsep.cli.feature_options import FEATURE_OPTIONS
from robustsep.data.errors import InputError, listing
from robustsep.formulations.catalogue import lookup, names
from robustsep.modelling.formulation import Formulation

PREFIX = "parameter "  # keeps a parameter's name apart from those of other options
ERROR_BARS = ("uncertainty", *SETS.defaults)  # they have options of their own, which predict takes too
SOLVER_OPTIONS: dict[str, dict[str, Any]] = {
    "solver": {"metavar": "NAME", "help": "auto (default), native, clarabel, ecos, scs or highs"},
    "method": {"metavar": "NAME", "help": "newton, interior_point, coordinate_descent, pdhg or smo (default: auto)"},
    "tol": {"type": float, "metavar": "GAP", "help": "the relative gap between the bounds (default: 1e-6)"},
    "time_limit": {"type": float, "metavar": "SECONDS", "help": "stop then, with the best that is known"},
    "exact": {"action": "store_true", "help": "compute the bounds in rationals, and insist on proof"},
    "threads": {"type": int, "metavar": "N", "help": "how many to use (default: one for each core)"},
}


def dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def value_of(text: str) -> Any:
    """A number, None, a word, or with commas a list of those. The formulation judges it."""
    if "," in text:
        if not all(parts := [part.strip() for part in text.split(",")]):
            raise ArgumentTypeError(f"{text!r} has an empty entry. Write a list as 0.1,1,10, without spaces")
        return list(map(value_of, parts))
    try:
        value = float(text)
    except ValueError:
        return None if text.lower() == "none" else text
    return int(value) if text.isdecimal() and value < 2**53 else value


def add_solver_options(parser: ArgumentParser, *only: str) -> None:
    group = parser.add_argument_group("solving")
    for name in only or SOLVER_OPTIONS:
        group.add_argument(dashed(name), default=SUPPRESS, **SOLVER_OPTIONS[name])


def solver_options(args: Namespace) -> dict[str, Any]:
    """Those that were given, but for --threads, which holds for the whole command."""
    return {name: value for name, value in vars(args).items() if name in SOLVER_OPTIONS and name != "threads"}


def add_parameters(parser: ArgumentParser, *only: str, defaults: bool = True) -> Any:
    """An option for each parameter that any formulation has. Returns their group."""
    group = parser.add_argument_group("parameters", None if only else "`robustsep describe NAME` explains them.")
    records = [lookup(name) for name in names()]
    for name in only or dict.fromkeys(n for f in records for n in f.defaults if n not in ERROR_BARS):
        if name in FEATURE_OPTIONS:
            group.add_argument(dashed(name), dest=PREFIX + name, default=SUPPRESS, **FEATURE_OPTIONS[name].settings)
            continue
        users = [record for record in records if name in record.defaults]
        values = [user.defaults[name] for user in users]
        is_switch = isinstance(values[0], bool)
        kind = {"action": BooleanOptionalAction} if is_switch else {"type": value_of, "metavar": "VALUE"}
        shown = dict.fromkeys(str(d) for d in values if d is not None and d is not inspect.Parameter.empty)
        about = "" if only else f"for {listing((user.name for user in users), 6)} "
        about += f"(default: {' or '.join(shown)})" * bool(shown and defaults)
        group.add_argument(dashed(name), dest=PREFIX + name, default=SUPPRESS, help=about, **kind)
    return group


def parameters(args: Namespace, formulation: Formulation | None = None, lists: bool = False) -> dict[str, Any]:
    """Return those that were given, as typed. Mistakes are caught here, before a large file is read."""
    given = {name.removeprefix(PREFIX): value for name, value in vars(args).items() if name.startswith(PREFIX)}
    for name, value in given.items():
        if formulation is not None:
            require_parameter(formulation, name)
        if holds_values_to_try(name, value) and not lists:
            raise InputError(f"{dashed(name)} takes one value here. To compare several, use robustsep cv.")
    if formulation is not None:
        bars = {name: value for name in ERROR_BARS if (value := getattr(args, name, None)) is not None}
        _require_effect(formulation, given | bars)
    return given


def holds_values_to_try(name: str, value: Any) -> bool:
    return isinstance(value, list) and name not in FEATURE_OPTIONS


def _require_effect(formulation: Formulation, given: dict[str, Any]) -> None:
    """Refuse a parameter that none of the chosen atoms uses. Of a list of atoms, one is enough."""
    chosen = {name: given[name] for name in (*formulation.choices, *formulation.replacements) if name in given}
    lists = [atoms if isinstance(atoms, list) else [atoms] for atoms in chosen.values()]
    unused = [formulation.unused(dict(zip(chosen, atoms))) for atoms in itertools.product(*lists)]
    for name in given:
        if given[name] is not None and all(name in names for names in unused):
            raise InputError(f"{dashed(name)} would have no effect here. {unused[0][name]}")


def require_parameter(formulation: Formulation, name: str, option: str | None = None) -> None:
    if name not in formulation.defaults:
        users = listing(other for other in names() if name in lookup(other).defaults)
        own = listing(map(dashed, formulation.defaults), 20) or "none"
        raise InputError(
            f"{formulation.name} takes no {option or dashed(name)}, which is for {users}. Its own are: {own}."
        )
