"""The steps that tables, folders and sparse files share: parsing, the label, gaps and weights."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.data.kinds import required_numbers
from robustsep.files.data.labels import chosen_classes, keep_classes, label_texts, label_values, settle_label
from robustsep.files.data.ledger import rows_to_predict
from robustsep.files.data.request import Request, counted, option, quoted
from robustsep.files.data.roles import Roles, bars_of
from robustsep.files.data.schema import Schema
from robustsep.files.data.table import Table, gaps_in, is_text
from robustsep.files.data.text import to_number

FILLS = {
    "mean": "with the training rows' mean, or their commonest category",
    "median": "with the training rows' median, or their commonest category",
    "interval": "as intervals: anywhere in the training rows' range, or any of their categories",
}


def parsed(table: Table, roles: Roles, categorical: Collection[str], request: Request) -> Table:
    """The table with each column as floats or as words, and the label's settled as one of the two."""
    if any(map(is_text, table.columns.values())):
        from robustsep.files.data.parsing import parsed_text  # which needs Arrow and pandas

        table = parsed_text(table, roles, categorical, request)
    columns = dict(table.columns)
    sentinels = [number for number in map(to_number, request.marks) if number is not None]
    for name, column in columns.items() if sentinels else ():
        if is_text(column):
            marked = [word for word in column.categories if to_number(word, table.decimal) in sentinels]
            columns[name] = column.remove_categories(marked)
        else:
            columns[name] = np.where(np.isin(column, sentinels), np.nan, column)
    return replace(table, columns=columns)


def labelled_rows(
    written: Table, table: Table, roles: Roles, is_categorical: bool, request: Request
) -> tuple[Table, Schema]:
    """The rows of the classes that are wanted, and what a schema says of the label. `table` is `written`, parsed."""
    roles.label = settle_label(table, roles.label, is_categorical, request)
    facts = Schema(
        label=roles.label,
        label_texts=label_texts(table, roles.label),
        class_names=tuple(table.class_names) if roles.label == table.label else (),
        classes=chosen_classes(table, roles.label, request),
        weight=roles.weight,
    )
    if request.ledger is not None:
        return rows_to_predict(written, table, roles, facts.classes, request), facts
    return keep_classes(table, roles.label, facts.classes, request), facts


def settle_gaps(table: Table, roles: Roles, request: Request) -> Table:
    """Refuse, drop or announce the filling of missing cells. A label or a weight is never made up."""
    essential = [name for name in (roles.label, roles.weight) if name]
    every = ((name, gaps_in(table.columns[name])) for name in [*roles.features, *bars_of(roles.errors), *essential])
    gaps = {name: gap for name, gap in every if gap.any()}
    method = request.get("missing", "error")
    fatal = {name: gap for name, gap in gaps.items() if method not in FILLS or name in essential}
    if fatal and (method == "error" or request.every_row):
        raise _gap_error(table, fatal, roles, request)
    if fatal:
        lost = np.logical_or.reduce(list(fatal.values()))
        if lost.all():
            worst = sorted(fatal, key=lambda name: -gaps[name].sum())
            raise InputError(f"Every row has a missing cell, most often in {quoted(worst, 5)}.")
        request.warn(
            f"Dropped {counted(int(lost.sum()), 'row')} of {len(lost):,} for missing cells in "
            f"{quoted(fatal, 5)}: {table.where(lost)}."
        )
        gaps = {name: gap[~lost] for name, gap in gaps.items() if gap[~lost].any()}
        table = table.take(~lost)
    if gaps:
        cells = counted(sum(map(np.count_nonzero, gaps.values())), "missing cell")
        trained = request.schema.missing if request.schema else method
        how = FILLS.get(trained, FILLS["mean"])
        if trained == "interval" != method:
            how = "with the middle of the training rows' range, or their commonest category"
        request.warn(f"Filled {cells} in {quoted(gaps, 5)} {how}.")
    return table


def targets(table: Table, roles: Roles, request: Request) -> tuple[Array | None, Array]:
    """y, and the sample weights."""
    y = label_values(table.columns[roles.label]) if roles.label else None
    if roles.weight is None:
        return y, np.ones(len(table.rows))
    weights = required_numbers(table, roles.weight, request)
    if (weights < 0).any():
        raise InputError(f"The weight {roles.weight!r} is negative in {table.where(weights < 0)}.")
    if not weights.any():
        raise InputError(f"The weight {roles.weight!r} is zero in every row.")
    return y, weights


def _gap_error(table: Table, gaps: dict[str, Array], roles: Roles, request: Request) -> InputError:
    where = [f"{name!r} in {table.where(gaps[name])}" for name in list(gaps)[:5]]
    if len(gaps) > 5:
        where.append(f"and {counted(len(gaps) - 5, 'more column')}")
    lost = counted(np.count_nonzero(np.logical_or.reduce(list(gaps.values()))), "row")
    advice = f"Drop {lost} of {len(table.rows):,} with {option('missing', 'drop')}"
    if gaps.keys() - {roles.label, roles.weight}:
        advice += f", or fill the cells with {option('missing', 'mean')}"
    if request.schema and roles.label in gaps:
        advice += f", or ignore the labels with {option('label', False)}"
    elif roles.label in gaps and "label" not in request.given:
        advice += f". If {roles.label!r} is not the label, choose another with {option('label')}"
    if any(is_text(table.columns[name]) for name in gaps):
        advice += f". If a mark such as NA is a real value, set {option('missing_values')}"
    if request.every_row:
        advice += ". These are options of load(frame, schema=model.schema)"
    return InputError(f"Cells are missing: {'; '.join(where)}. {advice}.")
