"""Which column of a table is the label, the weight, a feature or an error bar."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from formulations.errors import InputError
from robustsep.files.data.request import Request, counted, option, quoted, several
from robustsep.files.data.schema import Schema
from robustsep.files.data.table import Table, column_names

ERROR_OPTIONS = ("errors", "errors_below", "errors_above")


@dataclass
class Roles:
    label: str | None
    weight: str | None
    features: list[str]
    errors: dict[str, tuple[str, ...]]  # feature -> (below, above)


def choose_roles(table: Table, request: Request) -> Roles:
    """The roles in training data."""
    errors = _error_columns(table, request)
    weight = _given(table, request.get("weight", table.weight))
    chosen, dropped = table.many(request.get("features", ())), table.many(request.get("drop", ()))
    taken = {weight, *dropped, *(name for pair in errors.values() for name in pair)}
    wanted = request.get("label", table.label)
    label = _given(table, wanted)
    if wanted is False:
        taken.add(table.label)
    elif wanted is None:
        busy = {*taken, *chosen, *errors}
        label = next((name for name in reversed(table.cells) if name not in busy), None)
        if label is None:
            raise InputError(f"No column is left for the label. If there is none, use {option('label', False)}.")
        last = "last column" if label == next(reversed(table.cells)) else "last free column"
        request.note(f"Took the {last}, {label!r}, as the label. Choose another with {option('label')}.")
    if label is not None and label == weight:
        raise InputError(f"The column {label!r} cannot be both the label and the weight.")
    if label in chosen and label in several(request.get("features")):
        raise InputError(f"The column {label!r} cannot be both the label and a feature.")
    features = [name for name in chosen or table.cells if name not in taken and name != label]
    return Roles(label, weight, features, {name: errors[name] for name in features if name in errors})


def match_roles(table: Table, schema: Schema, request: Request) -> tuple[Table, Roles]:
    """The roles in new data, and the table with its columns named as the schema names them."""
    wanted = request.get("label")
    label = _given(table, wanted)
    if tuple(table.cells) == schema.columns and label is None:
        names = {}
    elif schema.named and table.named:
        found = {name: table.find(name) for name in schema.columns if name not in table.cells}
        exact = set(schema.columns)
        names = {theirs: ours for ours, theirs in found.items() if theirs and theirs not in exact}
    else:
        names = _by_position(table, schema, label or table.label, request)
    table = replace(table, cells={names.get(name, name): cells for name, cells in table.cells.items()})
    features = [feature.name for feature in schema.features]
    if absent := [name for name in features if name not in table.cells]:
        raise InputError(f"The model needs {quoted(absent)}, but the columns are {quoted(table.cells)}.")
    label = names.get(label or "", label) or (schema.label if schema.label in table.cells else None)
    if label is None and table.label and wanted is not False:
        label = names.get(table.label, table.label)
    if label in features:
        raise InputError(f"The column {label!r} is one of the model's features, and cannot be the label.")
    weight = _given(table, request.get("weight", schema.weight if schema.weight in table.cells else None))
    errors = _error_columns(table, request)
    if not errors:
        errors = {feature.name: feature.error_columns for feature in schema.features if feature.error_columns}
        absent = [name for pair in errors.values() for name in pair if name not in table.cells]
        if absent and len(absent) < 2 * len(errors):
            raise InputError(f"The file has some of the model's error bars, but not {quoted(set(absent))}.")
        errors = {} if absent else errors
    known = {*schema.columns, label, weight, *(name for pair in errors.values() for name in pair)}
    if extra := [name for name in table.cells if name not in known]:
        request.note(f"The model does not use {quoted(extra)}.")
    errors = {name: errors[name] for name in features if name in errors}
    return table, Roles(None if wanted is False else label, weight, features, errors)


def _given(table: Table, wanted: Any) -> str | None:
    return None if wanted is None or wanted is False else table.one(wanted)


def _by_position(table: Table, schema: Schema, label: Any, request: Request) -> dict[str, str]:
    if schema.named and table.label is None and request.get("header") is None:
        raise InputError(
            f"The model finds its columns by name ({quoted(schema.columns, 3)}), and the file has no header. "
            f"If its columns are in the order of the training file, use {option('header', False)}."
        )
    theirs = [name for name in table.cells if name not in (label, table.weight)]
    ours = [name for name in schema.columns if name != schema.weight or not table.weight]
    if label or len(theirs) != len(ours):
        ours = [name for name in ours if name != schema.label]
    if len(theirs) != len(ours) and schema.weight:
        ours = [name for name in ours if name != schema.weight]
    if len(theirs) != len(ours):
        advice = f" Name its label with {option('label')}." if len(theirs) == len(ours) + 1 else ""
        raise InputError(
            f"The model expects {counted(len(ours), 'column')} besides the label, "
            f"and the file has {len(theirs)}.{advice}"
        )
    if table.named or schema.named:
        request.warn("Matched the columns to the model's by position, as only one of the two has names.")
    elif not label and len(ours) < len(schema.columns):
        request.note("The file has fewer columns than the training file, so took it to have no label.")
    return dict(zip([*theirs, label], [*ours, schema.label or column_names([*ours, "label"])[-1]]))


def _error_columns(table: Table, request: Request) -> dict[str, tuple[str, ...]]:
    both, below, above = (_pairs(table, name, request.get(name)) for name in ERROR_OPTIONS)
    below, above = both | below, both | above
    if one_sided := sorted(below.keys() ^ above.keys()):
        raise InputError(
            f"There is an error bar on only one side of {quoted(one_sided)}. Give both "
            f"{option('errors_below')} and {option('errors_above')}, or {option('errors')} for both."
        )
    return {name: (below[name], above[name]) for name in below}


def _pairs(table: Table, name: str, given: Any) -> dict[str, str]:
    """Feature -> column, from "{}_err", "mean {}={} error", "mass=sigma", a list of those, or a mapping."""
    pairs = {}
    for item in several(given) if given is not None else ():
        feature, _, column = str(item).rpartition("=")
        for left, right in item.items() if isinstance(item, Mapping) else [(feature or "{}", column)]:
            if "{}" not in str(left):
                pairs[table.one(left)] = table.one(right)
                continue
            pattern = re.compile("(.+)".join(map(re.escape, left.strip().split("{}", 1))), re.IGNORECASE)
            stems = filter(None, map(pattern.fullmatch, table.cells)) if "{}" in str(right) else ()
            found = {stem[0]: table.find(right.replace("{}", stem[1])) for stem in stems}
            matched = {ours: theirs for ours, theirs in found.items() if theirs and theirs != ours}
            if not matched:
                raise InputError(
                    f"{option(name)} matches no column with {item!r}. Write it as '{{}}_err' or as "
                    f"'FEATURE=COLUMN'. The columns are {quoted(table.cells)}."
                )
            pairs |= matched
    return pairs
