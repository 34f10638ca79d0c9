"""From a Table to a Dataset: which columns are features and of what kind, and then their coding."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing
from robustsep.files.data import kinds
from robustsep.files.data.coding import encoded, error_bars_of, fitted
from robustsep.files.data.error_columns import ERROR_OPTIONS, ONLY_ERROR, words_of
from robustsep.files.data.ledger import identifier_of
from robustsep.files.data.measurements import bar_in_feature_unit
from robustsep.files.data.request import Request, counted, option, quoted, several
from robustsep.files.data.roles import Roles, choose_roles, match_roles
from robustsep.files.data.schema import Feature, Readings, Schema
from robustsep.files.data.selection import FILLS, labelled_rows, parsed, settle_gaps, targets
from robustsep.files.data.table import Column, Table, gaps_in, is_text, texts_of


def table_dataset(written: Table, request: Request) -> Dataset:
    if not len(written.rows):
        raise InputError("The file has no rows of data.")
    known = request.schema
    if known:
        written, roles = match_roles(written, known, request)
        categorical = {feature.name for feature in known.features if feature.categories}
        categorical |= {roles.label} if roles.label and known.label_texts else set()
    else:
        roles = choose_roles(written, request)
        categorical = {*written.categorical, *written.many(request.get("categorical", ()))}
    table = parsed(written, roles, categorical, request)
    if request.only_features:
        roles.errors.clear()  # those that were found in the features' cells
    identifier = identifier_of(written, table, roles) if known else None
    if not request.every_row:
        kinds.require_no_totals(table)
    table, facts = labelled_rows(written, table, roles, roles.label in categorical, request)
    if known:
        _settle_known_features(table, known, request)
    else:
        _settle_new_features(table, roles, categorical, request)
    _settle_error_columns(table, roles, request)
    table = settle_gaps(table, roles, request)
    y, weights = targets(table, roles, request)

    readings = _readings(table, roles, request)
    schema = known or fitted(_new_schema(written, readings, roles, facts, request), readings, weights)
    X = encoded(schema.features, readings)
    method = request.get("missing")
    cells = [*readings.values.values(), *readings.bars.values()]
    is_filled = method in FILLS and any(gaps_in(column).any() for column in cells)
    schema = request.completed(
        schema,
        table.rows,
        table.unit,
        classes=facts.classes,
        error_bars=error_bars_of(schema.features, readings, X, intervals=method == "interval"),
        identifiers={identifier: _cells_at(written, identifier, table.rows)} if identifier else {},
        readings=readings if schema.standardize or is_filled else None,
    )
    return Dataset.unwatched(X, y, weights, schema.feature_names, schema=schema)


def _cells_at(written: Table, name: str, places: Array) -> Array:
    return np.array(texts_of(written.columns[name]), object)[np.searchsorted(written.rows, places)]


def _settle_new_features(table: Table, roles: Roles, categorical: Collection[str], request: Request) -> None:
    """Make each feature's column floats or names, and leave out those that are no features."""
    chosen = set(table.many(request.get("features", ())))
    named = set() if "*" in several(request.get("features")) else chosen
    left_out = {}
    for name in roles.features:
        column = table.columns[name]
        is_numeric = name not in categorical and kinds.holds_numbers(column)
        if is_numeric:
            column = table.columns[name] = kinds.required_numbers(table, name, request, may_be_left=True)
        reason = kinds.reason_to_leave_out(table, name, column)
        if reason != "empty" and (name in categorical or (is_numeric and name in chosen)):
            reason = None
        if reason == "in doubt":
            auto = f" and {option('errors', 'auto')}" if roles.errors else ""
            raise InputError(
                f"The column {name!r} could number the rows, or be a measurement. Leave it out with "
                f"{option('drop', name)}, or keep every column of numbers with {option('features', '*')}{auto}."
            )
        if reason and name in named:
            advice = "" if reason == "empty" else f" To code it anyway, use {option('categorical', name)}."
            raise InputError(f"The column {name!r} is no feature ({reason}).{advice}")
        if reason:
            left_out[name] = reason
        elif not is_numeric:
            table.columns[name] = _categories(table, name, name in categorical, request)
        elif name not in chosen and len(roles.features) > 1 and kinds.counts_rows(column):
            request.warn(f"The feature {name!r} only counts the rows. Consider {option('drop', name)}.")
    roles.features = [name for name in roles.features if name not in left_out]
    reasons = listing((f"{name!r} ({reason})" for name, reason in left_out.items()), 20)
    if not roles.features:
        advice = f"Left out {reasons}." if left_out else f"If the file has several, check {option('separator')}."
        raise InputError(f"No column is left as a feature, of {quoted(table.columns)}. {advice}")
    if left_out:
        ways = f"{option('features')} keeps numbers and {option('categorical')} keeps text"
        request.warn(f"Left out {reasons}. Naming a column in {ways}.")
    unpaired = [name for name in roles.features if not chosen and ONLY_ERROR.intersection(words_of(name))]
    if unpaired:
        request.warn(f"Used {quoted(unpaired)} as features. If they are error bars, say whose with {option('errors')}.")


def _categories(table: Table, name: str, is_stated: bool, request: Request) -> Column:
    from robustsep.files.data import spellings  # which needs pandas, as a table of numbers does not

    if is_stated:
        return spellings.as_names(table.columns[name], table.decimal)
    return spellings.in_one_spelling(table, name, request)


def _settle_known_features(table: Table, schema: Schema, request: Request) -> None:
    for feature in schema.features:
        name = feature.name
        column = table.columns[name]
        if feature.categories is not None:
            table.columns[name] = _known_categories(table, feature, request)
        elif is_text(column) and set(column.categories[:3]) <= {"False", "True"}:
            table.columns[name] = np.where(column.isna(), np.nan, column == "True")
        else:
            table.columns[name] = kinds.required_numbers(table, name, request)


def _known_categories(table: Table, feature: Feature, request: Request) -> Column:
    from robustsep.files.data import spellings

    column = spellings.as_known(table, feature.name, feature.categories or (), request)
    unseen = column.categories.difference(list(feature.categories or ()), sort=False).tolist()
    if unseen:
        request.warn(
            f"The column {feature.name!r} has {quoted(unseen)}, which the model has not seen, in "
            f"{counted(int(column.isin(unseen).sum()), 'row')}. All of its one-hot columns are 0 there."
        )
    return column


def _settle_error_columns(table: Table, roles: Roles, request: Request) -> None:
    features = set(roles.features)
    errors = {}
    for name, pair in roles.errors.items():
        if name not in features:
            continue
        if is_text(table.columns[name]):
            raise InputError(f"The column {name!r} holds categories, which cannot have error bars.")
        table.columns |= {bar: kinds.required_numbers(table, bar, request) for bar in pair}
        if all(gaps_in(table.columns[bar]).all() for bar in pair):
            request.warn(f"The error bars of {name!r} are all empty, so it counts as exact.")
        else:
            errors[name] = pair
    is_stated = not request.given.isdisjoint(ERROR_OPTIONS)
    if is_stated and not errors:
        raise InputError("None of the error bars given belongs to a feature in use, or all are empty.")
    trained = [f.name for f in request.schema.features if f.error_columns] if request.schema else []
    lacking = [name for name in trained if name not in roles.errors]
    if errors and lacking and not is_stated:
        raise InputError(f"The file has some of the model's error bars, but none for {quoted(lacking)}.")
    roles.errors = errors
    if errors:
        request.note(f"Read error bars for {len(errors)} of {counted(len(features), 'feature')}: {quoted(errors)}.")


def _readings(table: Table, roles: Roles, request: Request) -> Readings:
    """A lower bar may be written with a minus sign, as astronomers do. An upper one may not."""
    bars = {}
    for name, (below, above) in roles.errors.items():
        is_negative = table.columns[above] < 0
        if is_negative.any():
            raise InputError(
                f"The error bar {above!r} is negative in {table.where(is_negative)}. "
                f"Only those given as {option('errors_below')} may be."
            )
        bars[name] = np.abs([bar_in_feature_unit(table, name, bar, request) for bar in (below, above)])
    return Readings({name: table.columns[name] for name in roles.features}, bars)


def _new_schema(written: Table, readings: Readings, roles: Roles, facts: Schema, request: Request) -> Schema:
    """The schema of training data, before its features are fitted."""
    features = tuple(
        Feature(
            name,
            tuple(sorted(column.categories)) if is_text(column) else None,
            error_columns=roles.errors.get(name, ()),
        )
        for name, column in readings.values.items()
    )
    coded = [f"{f.name!r} ({counted(len(f.categories), 'value')})" for f in features if f.categories]
    if coded:
        request.warn(f"One-hot coded {listing(coded, 20)}.")
    if request.get("standardize"):
        request.note("Standardised each numeric feature to mean 0 and standard deviation 1.")
    return request.with_options(replace(facts, columns=tuple(written.columns), named=written.named, features=features))
