"""Error bars as a table writes them, which may be in percent or relative, as lengths in their feature's unit."""

import re

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.files.data.error_columns import ABOUT_ERRORS, PERCENT, RELATIVE, words_of
from robustsep.files.data.request import Request
from robustsep.files.data.table import Table
from robustsep.files.data.text import split_unit


def bar_in_feature_unit(table: Table, name: str, bar: str, request: Request) -> Array:
    """The column `bar` as lengths in the unit of the feature `name`. It may hold percentages or fractions."""
    _require_one_unit(name, bar)
    shown = table.percents.get(bar, np.zeros(len(table.rows)))
    sizes = table.columns[bar] * np.maximum(shown, 1)
    words = _words_about(bar, name)
    is_percent = (shown > 0) | bool(words & PERCENT)
    is_relative = bool(words & RELATIVE)
    feature_shown = table.percents[name].max() if name in table.percents else 0
    if not is_relative and not is_percent.any():
        if feature_shown > 1:  # 45% is stored as 0.45, and a bar of 2 beside it could be meant either way
            raise InputError(f"{name!r} is formatted as a percentage. Format its error bars so too.")
        return sizes
    if not is_relative and (feature_shown or PERCENT.intersection(words_of(name))):
        request.note(f"Read the error bars of {name!r} as percentage points.")
        return sizes * np.where(is_percent, 1 / max(feature_shown, 1), 1)
    kind = "percentages" if is_percent.any() else "fractions"
    request.warn(f"Read the {kind} in the error bars of {name!r} as shares of each value.")
    values = np.abs(table.columns[name])
    return sizes * np.where(is_percent, values / 100, values if is_relative else 1)


def _words_about(bar: str, name: str) -> set[str]:
    """The words of a bar's name that are not its feature's. A percentage such as "95% CI" is no unit."""
    own = name if bar.endswith(name) else split_unit(name)[0]
    return set(words_of(re.sub(r"\d ?%", "", bar))) - set(words_of(own))


def _require_one_unit(name: str, bar: str) -> None:
    """Brackets may also hold a remark, such as "1 sigma" or "95% CI"."""
    ours, theirs = (split_unit(text)[1].replace(" ", "") for text in (name, bar))
    is_remark = theirs[:1].isdigit() or ABOUT_ERRORS.intersection(words_of(split_unit(bar)[1]))
    if ours and theirs and ours != theirs and not is_remark:
        raise InputError(f"The error bar {bar!r} has another unit than {name!r}. Give both in one unit, or it in %.")
