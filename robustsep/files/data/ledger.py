"""Reading for a table of predictions, which has a row for each row of the input, whatever became of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data import kinds
from robustsep.files.data.labels import label_values, of_other_classes
from robustsep.files.data.request import Ledger, Request, counted, quoted
from robustsep.files.data.roles import Roles, bars_of
from robustsep.files.data.table import Column, Table, gaps_in, is_text, texts_of
from robustsep.files.data.text import as_text, is_long_integer, to_number


def rows_to_predict(written: Table, table: Table, roles: Roles, classes: Any, request: Request) -> Table:
    """The rows that can be predicted, which needs no label, weight or error bar. The ledger is filled in for all."""
    ledger = request.ledger
    assert ledger is not None
    n = len(table.rows)
    method = request.get("missing", "error")
    leaves_gaps = method == "drop" or (method == "error" and "missing" not in request.given)
    is_other = of_other_classes(table.columns[roles.label], classes) if roles.label else np.zeros(n, bool)
    reasons = _missing_in(table, roles.features if leaves_gaps else [])
    if "classes" in request.given:
        reasons[is_other] = "not of the classes chosen"
    is_predicted = reasons == ""
    if not is_predicted.any():
        raise InputError(f"No row can be predicted ({table.unit} {table.rows[0]}: {reasons[0]}).")
    if not is_predicted.all():
        left = counted(np.count_nonzero(~is_predicted), "row")
        request.warn(f"No prediction for {left} of {n:,}: {table.where(~is_predicted)}. The output says why.")
    bars = [bar for bar in bars_of(roles.errors) if leaves_gaps and not gaps_in(table.columns[bar]).all()]
    lacking = _missing_in(table, bars)

    dropped = np.array(sorted(request.dropped_rows), int)

    def with_dropped(values: Array, theirs: Any = None) -> Array:
        return np.insert(values, np.searchsorted(table.rows, dropped), theirs)

    carried = filter(None, [identifier_of(written, table, roles), *written.many(ledger.keep)])
    ledger.columns = {name: with_dropped(_as_written(written.columns[name])) for name in carried}
    ledger.places = with_dropped(table.rows, dropped)
    ledger.is_predicted = with_dropped(is_predicted, False)
    ledger.reasons = with_dropped(np.where(is_predicted, lacking, reasons), "left out by drop_rows")
    ledger.has_bars = (lacking == "")[is_predicted]
    is_scored = np.ones(n, bool)
    if roles.label:
        ledger.labels = with_dropped(_labels(table.columns[roles.label]))
    if roles.label and ledger.is_judged_by_labels:
        is_scored = ~is_other & ~gaps_in(table.columns[roles.label])
    ledger.weights = _weights(table, roles.weight, request)[is_predicted]
    ledger.is_scored = is_scored[is_predicted] & ~np.isnan(ledger.weights)
    if not ledger.is_scored.all():
        unscored = counted(np.count_nonzero(~ledger.is_scored), "row")
        request.note(f"The summary leaves out {unscored} of other classes, or with no label or weight.")

    roles.label = roles.weight = None
    stand_ins = {bar: np.nan_to_num(kinds.required_numbers(table, bar, request)) for bar in bars}
    table = replace(table, columns=table.columns | stand_ins)
    return table if is_predicted.all() else table.take(is_predicted)


def scored_rows(data: Dataset, ledger: Ledger) -> Dataset:
    """The predicted rows with their labels and weights. One that does not count has the weight 0 and any label."""
    weights = np.where(ledger.is_scored, ledger.weights, 0)
    if not weights.any():
        return data
    if ledger.labels is None or not ledger.is_judged_by_labels:
        return data.with_weights(weights)
    labels = ledger.labels[ledger.is_predicted]
    labels[~ledger.is_scored] = labels[ledger.is_scored.argmax()]
    return data.with_weights(weights).with_target(np.array(labels.tolist()))


def identifier_of(written: Table, table: Table, roles: Roles) -> str | None:
    """The first unused column that tells the rows apart, by which predictions are matched to samples."""
    used = {*roles.features, *bars_of(roles.errors), roles.label, roles.weight}
    unused = (name for name in written.columns if name not in used and name in table.columns)
    return next((name for name in unused if kinds.identifies(name, table.columns[name])), None)


def _labels(column: Column) -> Array:
    labels = np.full(len(column), None)
    is_labelled = ~gaps_in(column)
    labels[is_labelled] = label_values(column[is_labelled]).tolist()
    return labels


def _missing_in(table: Table, names: list[str]) -> Array:
    """For each row, a text that lists those of these columns in which it has a gap, or ""."""
    gaps = {name: gaps_in(table.columns[name]) for name in names if gaps_in(table.columns[name]).any()}
    reasons = np.full(len(table.rows), "", object)
    if gaps:
        patterns, pattern_of_row = np.unique(np.column_stack(list(gaps.values())), axis=0, return_inverse=True)
        lacking = (np.array(list(gaps), object)[pattern] for pattern in patterns)
        texts = [f"missing {quoted(found, 3)}" if len(found) else "" for found in lacking]
        reasons[:] = np.array(texts, object)[pattern_of_row.ravel()]
    return reasons


def _weights(table: Table, name: str | None, request: Request) -> Array:
    return np.ones(len(table.rows)) if name is None else kinds.required_numbers(table, name, request)


def _as_written(column: Column) -> Array:
    """The cells as numbers, if that changes the spelling of none, and else as texts. None for an empty one."""
    texts = texts_of(column)
    numbers = [to_number(text) for text in texts]
    is_lossless = all(
        not text or (number is not None and as_text(number) == text and not is_long_integer(text))
        for text, number in zip(texts, numbers)
    )
    if is_text(column) and not is_lossless:
        return np.array([text or None for text in texts], object)
    return np.array([int(x) if x is not None and x.is_integer() and abs(x) < 1e15 else x for x in numbers], object)
