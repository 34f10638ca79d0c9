"""Which column of a table is the label, the weight, a feature or an error bar."""

from dataclasses import dataclass, replace
from typing import Any

from robustsep.data.errors import InputError
from robustsep.files.data.error_columns import (
    ERROR_OPTIONS,
    SAMPLE,
    Pairs,
    evident_pairs,
    require_plain_names,
    stated_pairs,
)
from robustsep.files.data.kinds import REMARKS
from robustsep.files.data.request import Request, counted, option, quoted, several
from robustsep.files.data.schema import Schema
from robustsep.files.data.table import Table, column_names, texts_of
from robustsep.files.data.text import looks_numeric


@dataclass
class Roles:
    label: str | None
    weight: str | None
    features: list[str]
    errors: Pairs


def choose_roles(table: Table, request: Request) -> Roles:
    """The roles in training data."""
    weight = _given(table, request.get("weight", table.weight))
    chosen = table.many(request.get("features", ()))
    dropped = table.many(request.get("drop", ()))
    wanted = request.get("label", table.label)
    label = _given(table, wanted)
    errors = stated_pairs(table, request)
    is_unasked = not chosen and request.given.isdisjoint(ERROR_OPTIONS)
    if is_unasked or _is_auto(request):
        others = {label, weight, *dropped, *table.many(request.get("categorical", ())), *bars_of(errors)}
        errors = evident_pairs(table, {*others, *table.categorical}, request) | errors
    if is_unasked:
        require_plain_names(errors)
    if is_unasked and errors:
        request.warn(
            f"Took {quoted(bars_of(errors))} as error bars. Naming a column in {option('features')} makes it a feature."
        )
    taken = {weight, *dropped, *bars_of(errors)}
    if wanted is False:
        taken.add(table.label)
    elif wanted is None:
        named = () if "*" in several(request.get("features")) else chosen
        label = _default_label(table, {*taken, *named, *errors}, bars_of(errors) if is_unasked else [], request)
    if label is not None and label == weight:
        raise InputError(f"The column {label!r} cannot be both the label and the weight.")
    if label in chosen and label in several(request.get("features")):
        raise InputError(f"The column {label!r} cannot be both the label and a feature.")
    features = [name for name in chosen or table.columns if name not in taken and name != label]
    return Roles(label, weight, features, {name: errors[name] for name in features if name in errors})


def match_roles(table: Table, schema: Schema, request: Request) -> tuple[Table, Roles]:
    """The roles in new data, and the table with its columns named as the schema names them."""
    wanted = request.get("label")
    label = _given(table, wanted)
    if tuple(table.columns) == schema.columns and label is None:
        names = {}
    elif schema.named and table.named:
        names = _by_name(table, schema, request)
    else:
        names = _by_position(table, schema, label or table.label, request)
    table = replace(
        table,
        columns={names.get(name, name): column for name, column in table.columns.items()},
        percents={names.get(name, name): shown for name, shown in table.percents.items()},
    )
    features = [feature.name for feature in schema.features]
    absent = [name for name in features if name not in table.columns]
    if absent:
        raise InputError(f"The model needs {quoted(absent)}, but the columns are {quoted(table.columns)}.")
    if request.only_features:
        return replace(table, columns={name: table.columns[name] for name in features}), Roles(None, None, features, {})
    label = names.get(label or "", label) or (schema.label if schema.label in table.columns else None)
    if label is None and table.label and wanted is not False:
        label = names.get(table.label, table.label)
    if label in features:
        raise InputError(f"The column {label!r} is one of the model's features, and cannot be the label.")
    weight = _given(table, request.get("weight", schema.weight if schema.weight in table.columns else None))
    errors = stated_pairs(table, request) or _pairs_for_model(table, schema, {label, weight, *features}, request)
    known = {*schema.columns, label, weight, *bars_of(errors)}
    extra = [name for name in table.columns if name not in known]
    if extra:
        request.note(f"The model does not use {quoted(extra)}.")
    errors = {name: errors[name] for name in features if name in errors}
    return table, Roles(None if wanted is False else label, weight, features, errors)


def bars_of(errors: Pairs) -> list[str]:
    return list(dict.fromkeys(bar for pair in errors.values() for bar in pair))


def _is_auto(request: Request) -> bool:
    return "auto" in several(request.get("errors"))


def _default_label(table: Table, busy: set[Any], guessed_bars: list[str], request: Request) -> str:
    """The last free column. Remarks have gaps, as labels do not."""
    free = (name for name in reversed(table.columns) if name not in busy)
    label = next((n for n in free if not REMARKS.fullmatch(n) or all(texts_of(table.columns[n]))), None)
    if label is None:
        raise InputError(f"No column is left for the label. If there is none, use {option('label', False)}.")
    last = next(reversed(table.columns))
    if last in guessed_bars and all(map(looks_numeric, texts_of(table.columns[label][:SAMPLE]))):  # as in x, y, y_err
        raise InputError(f"The last column, {last!r}, is an error bar. Name the label with {option('label')}.")
    which = "last column" if label == last else "last free column"
    request.note(f"Took the {which}, {label!r}, as the label. Choose another with {option('label')}.")
    return label


def _pairs_for_model(table: Table, schema: Schema, taken: set[Any], request: Request) -> Pairs:
    """The columns that the training file had, or for a feature without those, the ones that are named as its bars."""
    trained = {feature.name: feature.error_columns for feature in schema.features if feature.error_columns}
    pairs = {name: pair for name, pair in trained.items() if any(bar in table.columns for bar in pair)}
    absent = [bar for bar in bars_of(pairs) if bar not in table.columns]
    if absent:
        raise InputError(f"The file has some of the model's error bars, but not {quoted(absent)}.")
    if len(pairs) < len(trained) or _is_auto(request):
        evident = evident_pairs(table, {*taken, *bars_of(pairs)}, request)
        if not _is_auto(request):  # a column that the training file had, and did not use as an error bar, is none
            evident = {name: pair for name, pair in evident.items() if not set(pair) & set(schema.columns)}
            require_plain_names({name: pair for name, pair in evident.items() if name not in trained})
        return evident | pairs
    return pairs


def _given(table: Table, wanted: Any) -> str | None:
    return None if wanted is None or wanted is False else table.one(wanted)


def _by_name(table: Table, schema: Schema, request: Request) -> dict[str, str]:
    """The model's name for each column that is spelled otherwise. An error bar keeps its unit, which may be %."""
    known = set(schema.columns)
    names = {}
    near = {}
    bars = {bar for feature in schema.features for bar in feature.error_columns}
    for ours in (name for name in schema.columns if name not in table.columns):
        if theirs := table.find(ours):
            names[theirs] = ours
        elif ours not in bars and (theirs := table.find_but_for_unit(ours)) and theirs not in known:
            near[theirs] = ours
    if near:
        request.warn(f"Took {quoted(near)} for the model's {quoted(near.values())}, in the same units.")
    return {theirs: ours for theirs, ours in (near | names).items() if theirs not in known}


def _by_position(table: Table, schema: Schema, label: Any, request: Request) -> dict[str, str]:
    if schema.named and table.header_is_guessed:
        raise InputError(
            f"The model finds its columns by name ({quoted(schema.columns, 3)}), and the file has no header. "
            f"If its columns are in the order of the training file, use {option('header', False)}."
        )
    theirs = [name for name in table.columns if name not in (label, table.weight)]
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
