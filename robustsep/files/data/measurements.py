"""A table's columns as numbers, with each error bar in a column of its own and in its feature's unit."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.data.cells import WITH_ERROR, Column, Percentage, parse_columns
from robustsep.files.data.error_columns import ABOUT_ERRORS, PERCENT, RELATIVE, words_of
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.roles import Roles
from robustsep.files.data.table import Table, split_unit


def measured_columns(table: Table, roles: Roles, categorical: set[str], request: Request) -> dict[str, Column]:
    """The bars within cells such as "12.3 ± 0.4" are added to `roles.errors`."""
    cells = dict(table.cells)
    for name in [*roles.features, roles.label]:
        if name and name not in categorical:
            _split_cells(cells, name, roles, request)
    in_percent = {}
    for bar in {bar for pair in roles.errors.values() for bar in pair}:
        cells[bar], in_percent[bar] = _without_percent_signs(cells[bar])
    columns = parse_columns(replace(table, cells=cells), request)
    for name, pair in roles.errors.items():
        for bar in dict.fromkeys(pair):
            if bar in table.cells:
                _require_one_unit(name, bar)
            words = _words_about(bar, name)
            is_percent, is_relative = in_percent[bar] | bool(words & PERCENT), bool(words & RELATIVE)
            if (factors := _factors(columns[name], cells[name], is_percent, is_relative, request)) is not None:
                copy = f"{bar} for {name}"  # several features may share the column
                columns[copy] = replace(columns[bar], numbers=columns[bar].numbers * factors)
                roles.errors[name] = tuple(copy if side == bar else side for side in roles.errors[name])
    return columns


def _split_cells(cells: dict[str, Any], name: str, roles: Roles, request: Request) -> None:
    column = cells[name]
    text = "" if isinstance(column, np.ndarray) else "".join([cell for cell in column if isinstance(cell, str)])
    if "±" not in text and not re.search(r"\+(?<![eE]\+)", text):  # most columns are spared the match of each cell
        return
    found = [WITH_ERROR.fullmatch(cell) if isinstance(cell, str) else None for cell in column]
    if not any(found):
        return
    if name in roles.errors:
        raise InputError(
            f"{name!r} has error bars in its cells, and also in {quoted(dict.fromkeys(roles.errors[name]))}. "
            f"Leave those out with {option('drop')}."
        )
    cells[name] = [match["value"] if match else cell for match, cell in zip(found, column)]
    if name == roles.label:
        request.warn(f"Ignored the error bars of the label, {name!r}.")
        return
    is_lopsided = any(match and match["below"] for match in found)
    roles.errors[name] = (f"- in {name}", f"+ in {name}") if is_lopsided else (f"± in {name}",) * 2
    for bar, side in zip(roles.errors[name], ("below", "above")):
        cells[bar] = [match["both"] or match[side] if match else "" for match in found]


def _without_percent_signs(cells: Any) -> tuple[Any, Array]:
    """The numbers that the cells show, and which of them had the sign."""
    if isinstance(cells, np.ndarray):
        return cells, np.zeros(len(cells), bool)
    shown = [cell.strip(" ±%\xa0\u202f") if isinstance(cell, str) else getattr(cell, "shown", cell) for cell in cells]
    return shown, np.array(["%" in cell if isinstance(cell, str) else isinstance(cell, Percentage) for cell in cells])


def _words_about(bar: str, name: str) -> set[str]:
    """The words of a bar's name that are not its feature's. A percentage such as "95% CI" is no unit."""
    return set(words_of(re.sub(r"\d ?%", "", bar))) - set(words_of(name if bar.endswith(name) else split_unit(name)[0]))


def _factors(feature: Column, cells: Any, is_percent: Array, is_relative: bool, request: Request) -> Array | None:
    """What turns each bar into the feature's unit, or None if they are in it."""
    typed = () if isinstance(cells, np.ndarray) else cells
    point = next((cell / cell.shown for cell in typed if isinstance(cell, Percentage) and cell), None)
    if not is_relative and not is_percent.any():
        if point not in (None, 1):  # 45% is stored as 0.45, and a bar of 2 beside it could be meant either way
            raise InputError(f"{feature.name!r} is formatted as a percentage. Format its error bars so too.")
        return None
    if not is_relative and (point or PERCENT.intersection(words_of(feature.name))):
        request.note(f"Read the error bars of {feature.name!r} as percentage points.")
        return np.where(is_percent, point or 1, 1)
    kind, sizes = "percentages" if is_percent.any() else "fractions", np.abs(feature.numbers)
    request.warn(f"Read the {kind} in the error bars of {feature.name!r} as shares of each value.")
    return np.where(is_percent, sizes / 100, sizes if is_relative else 1)


def _require_one_unit(name: str, bar: str) -> None:
    """Brackets may also hold a remark, such as "1 sigma" or "95% CI"."""
    ours, theirs = (split_unit(text)[1].replace(" ", "") for text in (name, bar))
    is_remark = theirs[:1].isdigit() or ABOUT_ERRORS.intersection(words_of(split_unit(bar)[1]))
    if ours and theirs and ours != theirs and not is_remark:
        raise InputError(f"The error bar {bar!r} has another unit than {name!r}. Give both in one unit, or it in %.")
