"""From a Table to a Dataset. Training data and new data take the same steps, so they cannot drift apart."""

from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing
from robustsep.files.data import kinds
from robustsep.files.data.cells import EXACT_INTEGERS, missing_marks, parse_column
from robustsep.files.data.coding import encode, learn_feature
from robustsep.files.data.error_bars import bars_from_columns
from robustsep.files.data.error_columns import ERROR_OPTIONS, ONLY_ERROR, words_of
from robustsep.files.data.labels import label_values, respelled
from robustsep.files.data.measurements import measured_columns
from robustsep.files.data.request import Request, counted, option, quoted
from robustsep.files.data.roles import Roles, bars_of, choose_roles, match_roles
from robustsep.files.data.schema import Feature, Schema
from robustsep.files.data.selection import Selection, keep_classes, row_weights, settle_gaps, settle_label
from robustsep.files.data.table import Table, as_text
from robustsep.operators.threads import parallel_map

THREADS_FROM = 50_000  # rows; with fewer, the threads only wait for each other


def table_dataset(table: Table, request: Request) -> Dataset:
    if not len(table.rows):
        raise InputError("The file has no rows of data.")
    known = request.schema
    table, roles = match_roles(table, known, request) if known else (table, choose_roles(table, request))
    categorical = set(table.many(request.get("categorical", ())))
    categorical |= {feature.name for feature in known.features if feature.categories} if known else set()
    data = Selection(table, measured_columns(table, roles, categorical, request), table.rows)
    identifier = _identifier(data, roles) if known else None
    kinds.require_no_totals(list(data.columns.values()), table.rows, table.unit)
    texts = [name for name in roles.features if data.columns[name].words]
    _keep_long_names(data, [roles.label, *categorical, *texts], request)
    roles.label = settle_label(data, roles.label, request)
    label_texts = data.words(roles.label)
    classes = keep_classes(data, roles.label, request)
    if known:
        _settle_known_features(data, known, request)
    else:
        _settle_new_features(data, roles, categorical, request)
    _settle_error_columns(data, roles, request)
    settle_gaps(data, roles, request)
    weights = row_weights(data, roles.weight)
    schema = known or _learn(data, roles, weights, label_texts, request)
    X = encode(schema.features, data.columns, len(data.rows), request)
    bars = bars_from_columns(schema.features, roles.errors, data.columns, X, data.rows, table.unit)
    schema = request.completed(
        schema,
        classes=classes,
        rows=data.rows,
        row_unit=table.unit,
        error_bars=bars,
        identifiers=_identifiers(data, identifier),
    )
    y = label_values(data.columns[roles.label]) if roles.label else None
    return Dataset(X, y, weights, schema.feature_names, schema=schema)


def _identifier(data: Selection, roles: Roles) -> str | None:
    """The first unused column that tells the rows apart, by which predictions are matched to samples."""
    used = {*roles.features, *(data.columns[bar].name for bar in bars_of(roles.errors)), roles.label, roles.weight}
    return next((name for name in data.table.cells if name not in used and kinds.identifies(data.columns[name])), None)


def _identifiers(data: Selection, name: str | None) -> dict[str, Any]:
    if name is None:
        return {}
    cells, kept = data.table.cells[name], np.searchsorted(data.table.rows, data.rows)
    return {name: np.array([as_text(cells[row]) for row in kept], object)}


def _keep_long_names(data: Selection, names: list[str | None], request: Request) -> None:
    """Where numbers are names, those too long for a float must not be merged."""
    for name in filter(None, names):
        if (np.abs(data.columns[name].numbers) >= EXACT_INTEGERS).any():
            cells, marks = data.table.cells[name], missing_marks(request)
            data.columns[name] = parse_column(name, cells, marks, request.get("decimal"), as_names=True)


def _settle_new_features(data: Selection, roles: Roles, categorical: set[str], request: Request) -> None:
    table = data.table
    chosen = set(table.many(request.get("features", ())))
    left_out = {}
    for name in roles.features:
        column = data.columns[name]
        numeric = name not in categorical and kinds.holds_numbers(column)
        reason = kinds.reason_to_leave_out(column, numeric, table.named and name == "column 1")
        if reason and (reason == "empty" or not (name in categorical or (numeric and name in chosen))):
            if name in chosen:
                advice = "" if reason == "empty" else f" To code it anyway, use {option('categorical', name)}."
                raise InputError(f"The column {name!r} is no feature ({reason}).{advice}")
            left_out[name] = reason
        elif numeric:
            data.require_numbers(name, training=True)
            if name not in chosen and len(roles.features) > 1 and kinds.counts_rows(column):
                request.warn(f"The feature {name!r} only counts the rows. Consider {option('drop', name)}.")
        else:
            if name not in categorical:
                data.unify_spelling(name, request)
            data.columns[name] = data.as_words(name, request)
    roles.features = [name for name in roles.features if name not in left_out]
    reasons = listing((f"{name!r} ({reason})" for name, reason in left_out.items()), 20)
    if not roles.features:
        advice = f"Left out {reasons}." if left_out else f"If the file has several, check {option('separator')}."
        raise InputError(f"No column is left as a feature, of {quoted(table.cells)}. {advice}")
    if left_out:
        ways = f"{option('features')} keeps numbers and {option('categorical')} keeps text"
        request.warn(f"Left out {reasons}. Naming a column in {ways}.")
    if unpaired := [name for name in roles.features if not chosen and ONLY_ERROR.intersection(words_of(name))]:
        request.warn(f"Used {quoted(unpaired)} as features. If they are error bars, say whose with {option('errors')}.")


def _settle_known_features(data: Selection, schema: Schema, request: Request) -> None:
    for feature in schema.features:
        if feature.categories is None:
            data.require_numbers(feature.name, training=False)
        else:
            data.columns[feature.name] = respelled(data.columns[feature.name], feature.categories, request)


def _settle_error_columns(data: Selection, roles: Roles, request: Request) -> None:
    features, errors = set(roles.features), {}
    for name, pair in roles.errors.items():
        if name not in features:
            continue
        if data.columns[name].words:
            raise InputError(f"The column {name!r} holds categories, which cannot have error bars.")
        for side in pair:
            data.require_numbers(side, training=False)
        if all(data.columns[side].is_missing.all() for side in pair):
            request.warn(f"The error bars of {name!r} are all empty, so it counts as exact.")
        else:
            errors[name] = pair
    if not errors and request.given & set(ERROR_OPTIONS):
        raise InputError("None of the error bars given belongs to a feature in use, or all are empty.")
    trained = [f.name for f in request.schema.features if f.error_columns] if request.schema else []
    lacking = [name for name in trained if name not in roles.errors]
    if errors and lacking and request.given.isdisjoint(ERROR_OPTIONS):
        raise InputError(f"The file has some of the model's error bars, but none for {quoted(lacking)}.")
    roles.errors = errors
    if errors:
        request.note(f"Read error bars for {len(errors)} of {counted(len(features), 'feature')}: {quoted(errors)}.")


def _learn(data: Selection, roles: Roles, weights: Array, label_texts: Any, request: Request) -> Schema:
    def learn(name: str) -> Feature:
        bars = [data.columns[bar] for bar in roles.errors.get(name, ())]
        return learn_feature(data.columns[name], bars, weights, request)

    is_tall = len(data.rows) >= THREADS_FROM
    features = tuple(parallel_map(learn, roles.features) if is_tall else map(learn, roles.features))
    if coded := [f"{f.name!r} ({counted(len(f.categories), 'value')})" for f in features if f.categories]:
        request.warn(f"One-hot coded {listing(coded, 20)}.")
    if request.get("standardize"):
        request.note("Standardised each numeric feature to mean 0 and standard deviation 1.")
    return Schema(
        columns=tuple(data.table.cells),
        named=data.table.named,
        features=features,
        label=roles.label,
        label_texts=label_texts,
        class_names=data.class_names(roles.label),
        weight=roles.weight,
    )
