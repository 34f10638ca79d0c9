"""The rows that are kept, with their labels and weights. Tables, folders and sparse files share these steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.data import kinds
from robustsep.files.data.cells import Column
from robustsep.files.data.labels import in_one_spelling, pick_classes, respelled
from robustsep.files.data.request import Request, counted, option, places, quoted
from robustsep.files.data.roles import Roles, bars_of
from robustsep.files.data.table import Table


@dataclass
class Selection:
    """The rows and columns that are still in use."""

    table: Table
    columns: dict[str, Column]
    rows: Array

    def keep(self, rows: Array) -> None:
        self.columns = {name: column.take(rows) for name, column in self.columns.items()}
        self.rows = self.rows[rows]

    def as_words(self, name: str, request: Request) -> Column:
        column = self.columns[name]
        if not np.isnan(column.numbers).all() and (twins := kinds.equal_numbers(self.table.cells.get(name, ()))):
            request.warn(f"In {name!r}, {quoted(twins)} are the same number, and count as one category.")
        return column.as_words()

    def unify_spelling(self, name: str, request: Request) -> None:
        self.columns[name] = in_one_spelling(self.columns[name], self.rows, self.table.unit, request)

    def words(self, name: str | None) -> tuple[str, ...] | None:
        words = self.columns[name].words if name else ()
        return tuple(sorted(words)) if words else None

    def class_names(self, label: str | None) -> tuple[str, ...]:
        return tuple(self.table.class_names) if label == self.table.label else ()

    def require_numbers(self, name: str, training: bool) -> None:
        kinds.require_numbers(self.columns[name], self.rows, self.table.unit, training)


def settle_label(data: Selection, name: str | None, request: Request) -> str | None:
    """Make the label's column all numbers or all words. New data may leave it empty."""
    if name is None:
        return None
    column, known = data.columns[name], request.schema
    if column.is_missing.all():
        if known:
            return None
        raise InputError(f"The label's column, {name!r}, is empty. Choose another with {option('label')}.")
    if known and known.label_texts is not None:
        column = respelled(column, known.label_texts, request)
        if unseen := sorted(set(column.words) - set(known.label_texts)):
            request.warn(f"The labels {quoted(unseen)} were not in the training data.")
    elif name in data.table.many(request.get("categorical", ())) or _has_long_integers(column):
        column = data.as_words(name, request)
    elif kinds.holds_numbers(column) or (known and known.label):
        data.require_numbers(name, not known)
    else:
        data.unify_spelling(name, request)
        column = data.as_words(name, request)
    data.columns[name] = column
    return name


def keep_classes(data: Selection, label: str | None, request: Request) -> tuple[Any, ...] | None:
    classes, rows = pick_classes(data.columns[label] if label else None, request, data.class_names(label))
    if rows is not None:
        data.keep(rows)
    return classes


def settle_gaps(data: Selection, roles: Roles, request: Request) -> None:
    """Refuse, drop or announce the filling of missing cells. A label or a weight is never made up."""
    essential = [name for name in (roles.label, roles.weight) if name]
    used = [*roles.features, *bars_of(roles.errors), *essential]
    data.columns = {name: data.columns[name] for name in used}
    gaps = {name: gap for name, column in data.columns.items() if (gap := column.is_missing).any()}
    if not gaps:
        return
    method, unit = request.get("missing", "error"), data.table.unit
    if method == "error":
        raise _gap_error(data, gaps, roles, request)
    fatal = [name for name in gaps if method == "drop" or name in essential]
    if fatal:
        lose = np.any([gaps[name] for name in fatal], axis=0)
        if lose.all():
            worst = sorted(fatal, key=lambda name: -gaps[name].sum())
            raise InputError(f"Every row has a missing cell, most often in {quoted(worst, 5)}.")
        request.warn(
            f"Dropped {counted(int(lose.sum()), 'row')} of {len(lose):,} for missing cells in "
            f"{quoted(fatal, 5)}: {places(unit, data.rows[lose])}."
        )
        data.keep(np.flatnonzero(~lose))
    if counts := {name: n for name in gaps if (n := int(data.columns[name].is_missing.sum()))}:
        median = (request.schema.missing if request.schema else method) == "median"
        request.warn(
            f"Filled {counted(sum(counts.values()), 'missing cell')} in {quoted(counts, 5)} with the "
            f"training rows' {'median' if median else 'mean'}, or their commonest category."
        )


def row_weights(data: Selection, name: str | None) -> Array:
    if name is None:
        return np.ones(len(data.rows))
    data.require_numbers(name, training=False)
    weights = data.columns[name].numbers
    if (weights < 0).any():
        raise InputError(f"The weight {name!r} is negative in {places(data.table.unit, data.rows[weights < 0])}.")
    if not weights.any():
        raise InputError(f"The weight {name!r} is zero in every row.")
    return weights


def _gap_error(data: Selection, gaps: dict[str, Array], roles: Roles, request: Request) -> InputError:
    where = [f"{name!r} in {places(data.table.unit, data.rows[gaps[name]])}" for name in list(gaps)[:5]]
    where += [f"and {counted(len(gaps) - 5, 'more column')}"] * (len(gaps) > 5)
    lost = int(np.any(list(gaps.values()), axis=0).sum())
    advice = f"Drop {counted(lost, 'row')} of {len(data.rows):,} with {option('missing', 'drop')}"
    if gaps.keys() - {roles.label, roles.weight}:
        advice += f", or fill the cells with {option('missing', 'mean')}"
    if request.schema and roles.label in gaps:
        advice += f", or ignore the labels with {option('label', False)}"
    elif roles.label in gaps and "label" not in request.given:
        advice += f". If {roles.label!r} is not the label, choose another with {option('label')}"
    if any(data.columns[name].words for name in gaps):
        advice += f". If a mark such as NA is a real value, set {option('missing_values')}"
    return InputError(f"Cells are missing: {'; '.join(where)}. {advice}.")


def _has_long_integers(column: Column) -> bool:
    return bool(column.words) and all(word.lstrip("+-").isdigit() for word in column.words)
