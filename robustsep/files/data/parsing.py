"""Parse a table's text, with the error bars that its cells hold in columns of their own."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.data import cells
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.roles import Roles, bars_of
from robustsep.files.data.table import Column, Table, is_text, texts_of
from robustsep.files.data.text import WITH_ERROR
from robustsep.operators.threads import parallel_map


def parsed_text(table: Table, roles: Roles, categorical: Collection[str], request: Request) -> Table:
    """Each column as floats or as words. The bars in cells such as "12.3 ± 0.4" are added to `roles.errors`."""
    decimal = request.get("decimal", table.decimal)
    texts = {name: column for name, column in table.columns.items() if is_text(column)}

    def plain(name: str) -> Array | None:
        return None if name in categorical else cells.plain_numbers(texts[name], request.marks, decimal)

    numbers = {name: found for name, found in zip(texts, parallel_map(plain, list(texts))) if found is not None}
    for name in [*roles.features, roles.label]:
        if name in texts and name not in numbers and name not in categorical:
            texts |= _split_cells(texts[name], name, roles, request)
    percents = dict(table.percents)
    for bar in bars_of(roles.errors):
        if bar in texts and bar not in numbers:
            has_sign = pc.match_substring(texts[bar], "%").fill_null(False).to_numpy()
            percents[bar] = np.where(has_sign, 1, percents.get(bar, 0))
            texts[bar] = pc.utf8_trim(texts[bar], " ±%\xa0\u202f")

    unread = [name for name in texts if name not in numbers]
    if decimal is None:
        decimal = cells.evident_decimal([texts[name] for name in unread], texts.values())
        if decimal == ",":
            request.note("Read numbers as in 1 234,5.")
    for name, found in zip(unread, parallel_map(plain, unread)):
        numbers[name] = cells.words(texts[name], request.marks) if found is None else found
    label = roles.label
    if label in texts and not is_text(numbers[label]) and cells.may_be_names(texts[label], numbers[label]):
        numbers[label] = cells.words(texts[label], request.marks)
    return replace(table, columns=table.columns | numbers, percents=percents, decimal=decimal)


def _split_cells(text: Column, name: str, roles: Roles, request: Request) -> dict[str, Column]:
    """The column without the error bars in its cells, and a column for each side of them."""
    has_sign = cells.may_hold(text, "±") or cells.may_hold(text, "+")
    if not (has_sign and pc.any(pc.match_substring_regex(text, r"±|[\d.%]\s*\+")).as_py()):
        return {}
    written = texts_of(text)
    found = list(map(WITH_ERROR.fullmatch, written))
    if not any(found):
        return {}
    if name in roles.errors:
        raise InputError(
            f"{name!r} has error bars in its cells, and also in {quoted(dict.fromkeys(roles.errors[name]))}. "
            f"Leave those out with {option('drop')}."
        )
    columns = {name: cells.text_column([match["value"] if match else cell for match, cell in zip(found, written)])}
    if name == roles.label:
        request.warn(f"Ignored the error bars of the label, {name!r}.")
        return columns
    is_lopsided = any(match and match["below"] for match in found)
    roles.errors[name] = (f"- in {name}", f"+ in {name}") if is_lopsided else (f"± in {name}", f"± in {name}")
    for bar, side in zip(roles.errors[name], ("below", "above")):
        columns[bar] = cells.text_column([(match["both"] or match[side]) if match else "" for match in found])
    return columns
