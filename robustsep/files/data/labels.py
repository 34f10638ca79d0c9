"""The label's column: its values, and picking some of its classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.kinds import holds_numbers, required_numbers
from robustsep.files.data.request import Request, counted, option, quoted, several
from robustsep.files.data.table import Column, Table, gaps_in, is_text
from robustsep.files.data.text import EXACT_INTEGERS, as_text, is_long_integer, spelling_key, to_number


def settle_label(table: Table, name: str | None, is_categorical: bool, request: Request) -> str | None:
    """Make the label's column all numbers or all words, and return its name. New data may leave it empty."""
    if name is None:
        return None
    known = request.schema
    column = table.columns[name]
    if gaps_in(column).all():
        if known:
            return None
        raise InputError(f"The label's column, {name!r}, is empty. Choose another with {option('label')}.")
    if is_text(column) or is_categorical or (known and known.label_texts is not None):
        table.columns[name] = _written_labels(table, name, is_categorical, request)
    else:
        required_numbers(table, name, request)
    return name


def _written_labels(table: Table, name: str, is_categorical: bool, request: Request) -> Column:
    from robustsep.files.data import spellings  # which needs pandas, as labels that are numbers do not

    known = request.schema
    column = table.columns[name]
    if known and known.label_texts is not None:
        column = spellings.as_known(table, name, known.label_texts, request)
        unseen = sorted(set(column.categories) - set(known.label_texts))
        if unseen:
            request.warn(f"The labels {quoted(unseen)} were not in the training data.")
        return column
    if is_categorical:
        return spellings.as_names(column, table.decimal)
    is_trained_on_numbers = bool(known and known.label)
    if not (is_trained_on_numbers or holds_numbers(column, is_label=True)):
        return spellings.in_one_spelling(table, name, request)
    numbers = required_numbers(table, name, request, may_be_left=not known)
    if any(map(is_long_integer, column.categories.tolist())):
        return spellings.as_names(column, table.decimal)
    if not is_trained_on_numbers and "decimal" not in request.options:
        spellings.require_distinct_numbers(table, name)
    return numbers


def label_texts(table: Table, name: str | None) -> tuple[str, ...] | None:
    return tuple(sorted(table.columns[name].categories)) if name and is_text(table.columns[name]) else None


def label_values(column: Column) -> Array:
    """A column without gaps as texts, or as integers if all are whole, or as floats. Nothing is rounded."""
    if is_text(column):
        words = column.categories.tolist()
        return np.array(words, object if max(map(len, words), default=0) > 64 else str)[column.codes]
    is_whole = (np.abs(column) < EXACT_INTEGERS).all() and (column == np.round(column)).all()
    return column.astype(np.int64) if is_whole else column


def chosen_classes(table: Table, label: str | None, request: Request) -> tuple[Any, ...] | None:
    """The classes that the caller named, or else those that the model was trained on. None for all."""
    wanted = request.get("classes")
    if wanted is None:
        return request.schema.classes if request.schema else None
    if label is None:
        raise InputError("There is no label to pick classes from.")
    column = table.columns[label]
    known = (
        sorted(column.categories) if is_text(column) else label_values(np.unique(column[~np.isnan(column)])).tolist()
    )
    numbered = table.class_names if label == table.label else ()
    return tuple(dict.fromkeys(c for item in several(wanted) for c in _named(item, known, numbered)))


def of_other_classes(column: Column, classes: tuple[Any, ...] | None) -> Array:
    """Which rows have a label that is not among `classes`."""
    if classes is None:
        return np.zeros(len(column), bool)
    alike = [label for label in classes if isinstance(label, str) == is_text(column)]
    return ~(column.isin(alike) if is_text(column) else np.isin(column, alike)) & ~gaps_in(column)


def keep_classes(table: Table, label: str | None, classes: tuple[Any, ...] | None, request: Request) -> Table:
    """The rows of these classes. Rows without a label stay, to be reported."""
    if label is None or request.every_row:
        return table
    others = of_other_classes(table.columns[label], classes)
    if others.all():
        raise InputError(f"No row has one of the classes {quoted(classes or ()) or 'given'}.")
    if not others.any():
        return table
    done = f"Kept the classes {quoted(classes or ())}, and left out {counted(int(others.sum()), 'row')} of others."
    if "classes" in request.given:
        request.note(done)
    else:
        request.warn(f"{done} To keep those too, use {option('label', False)}.")
    return table.take(~others)


def _named(item: Any, known: list[Any], numbered: Sequence[str]) -> list[Any]:
    text = as_text(str(item))
    value = to_number(text)
    for found in (
        [c for c in known if c == text],
        [c for c in known if value is not None and c in (value, as_text(value))],
        [c for c in known if isinstance(c, str) and spelling_key(c) == spelling_key(text)],
        [k for k, name in enumerate(numbered) if name == spelling_key(text) and k in known],
    ):
        if len(found) == 1:
            return found
    if "," in text:
        return [c for part in text.split(",") for c in _named(part, known, numbered)]
    raise unknown("class", item, [*numbered, *known])
