"""What a column is: numbers, categories, or something that must not become a feature unasked."""

import re
from collections import Counter
from typing import Any

import numpy as np

from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.errors import InputError
from robustsep.files.data.cells import EXACT_INTEGERS, Column, looks_numeric, to_number
from robustsep.files.data.request import option, places, quoted

DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?|\d{1,4}([-/.])\w{1,3}\2\d{2,4}([ T].*)?|\d\d?:\d\d(:\d\d.*)?")
WITH_UNIT = re.compile(r"(-?[$€£¥]?)\s*[+-]?\d[\d.,]*\s*([^\d\s.,:-][^\d]{0,9}\d?)?")
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|rowid|identifier)|id[\W_].*|index|idx|row|#|no\.?|unnamed: \d+)"
    r"|(?i:(sample|specimen|subject|patient|participant|record|obs|observation)([ _]?(no\.?|nr\.?|number|#))?)"
    r"|__index_level_\d+__|.*[a-z]I[dD]"
)
# Such as "12.3(4)", "12.3 ± 0.4 g" or "<0.5": not read, but not to be passed over as free text either.
QUALIFIED = re.compile(r"[<>≤≥~≈]=?\s*[-+]?\d*[.,]\d+|\(?[-+−]?\d[\d.,]*\s*(%?\s*(±|\+/?-).*|\([\d.,]+\))")
REMARKS = re.compile(r"(?i)(comment|note|remark)s?")
TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|average|mean)\b.*")


def holds_numbers(column: Column) -> bool:
    """Whether it was meant to, even if some cells are not numbers."""
    if not column.words:
        return True
    numeric = np.array([bool(looks_numeric(word) or QUALIFIED.fullmatch(word)) for word in column.words])
    counts = np.bincount(column.codes[column.is_word], minlength=len(numeric))
    numbers = column.numbers[~np.isnan(column.numbers)]
    if len(numbers) + counts[numeric].sum() >= counts[~numeric].sum():
        return True
    if len(np.unique(numbers)) + numeric.sum() > max((~numeric).sum(), 2):
        return True
    units = Counter(match[2] or match[1] for match in map(WITH_UNIT.fullmatch, column.words) if match)
    return max(units.values(), default=0) > max(len(column.words) / 2, min(4, counts.sum() / 2), 1)


def reason_to_leave_out(column: Column, numeric: bool, is_index: bool) -> str | None:
    """`is_index` says that it is the first column, and the only one that the header gives no name."""
    filled = len(column.numbers) - np.count_nonzero(column.is_missing)
    if not filled:
        return "empty"
    if numeric:
        if column.words or not (is_index or IDENTIFIER.fullmatch(column.name)):
            return None
        values = column.numbers[~column.is_missing]
        identifies = (values == np.round(values)).all() and 2 * len(np.unique(values)) > filled
        return "an identifier" if identifies else None
    if REMARKS.fullmatch(column.name) and filled < len(column.numbers):
        return "remarks"
    if all(map(DATE.fullmatch, column.words)):
        return "dates or times"
    distinct = len(column.as_words().words)
    if distinct == 1 < filled == len(column.numbers):
        return "the same text in every row"
    unique = distinct == filled and (filled > 4 or is_index or IDENTIFIER.fullmatch(column.name))
    return "an identifier or free text" if unique or distinct > max(filled / 2, 10) else None


def identifies(column: Column) -> bool:
    """Whether it is named as an identifier, or has another text in each row."""
    return bool(IDENTIFIER.fullmatch(column.name)) or len(column.words) == len(column.numbers)


def counts_rows(column: Column) -> bool:
    values = column.numbers
    return len(values) >= 20 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def require_numbers(column: Column, rows: Array, unit: str, training: bool) -> None:
    if column.words:
        # Numbers with commas may have stayed unread only because of a word among them.
        codes = [k for k, word in enumerate(column.words) if not looks_numeric(word)] or range(len(column.words))
        stray, words = np.flatnonzero(np.isin(column.codes, codes)), [column.words[k] for k in codes]
        word = column.words[column.codes[stray[0]]]
        if looks_numeric(word):
            advice = f"The decimal mark is in doubt: use {option('decimal', '.')} or {option('decimal', ',')}"
        elif len(words) == 1:
            advice = (
                f"Correct it, count it as a gap with {option('missing_values', word[:60])}, "
                f"or leave the {unit} out with {option('drop_rows', int(rows[stray[0]]))}"
            )
        elif len(words) <= 3 and not re.search(r"[\d,]", "".join(words)):
            marks = sorted(words, reverse=True)  # a dash in front would be taken for an option
            advice = f"Correct them, or count them as gaps with {option('missing_values', marks)}"
        else:
            advice = "Write the numbers alone, or as in '12.3 ± 0.4'"
        if training:
            advice += f". The column can also be given to {option('drop')} or {option('categorical')}"
        raise InputError(
            f"The column {column.name!r} should hold numbers, but has {quoted(words, 3)} "
            f"in {places(unit, rows[stray])}. {advice}."
        )
    if (large := np.abs(column.numbers) > LARGEST_VALUE).any():
        value = column.numbers[large][0]
        raise InputError(
            f"The column {column.name!r} has {value:g} in {places(unit, rows[large])}. "
            f"Numbers must be finite, and at most {LARGEST_VALUE:g} in size."
        )


def equal_numbers(cells: Any) -> list[str]:
    """Two spellings of one number, such as "007" and "7" or "1.10" and "1.1", if there are any."""
    seen: dict[float, str] = {}
    for cell in () if isinstance(cells, np.ndarray) else dict.fromkeys(cells):
        if isinstance(cell, str) and abs(value := to_number(cell) or 0) < EXACT_INTEGERS and value:
            text = re.sub(r"\.0*$", "", cell.strip())
            if seen.setdefault(value, text) != text:
                return [seen[value], text]
    return []


def require_no_totals(columns: list[Column], rows: Array, unit: str) -> None:
    """Refuse a last row that has a word of its own and sums up the rows above it."""
    own = [c.words[c.codes[-1]] for c in columns if c.words and (c.codes == c.codes[-1]).sum() == 1]
    if not own or len(rows) < 4:
        return
    numeric = [c.numbers for c in columns if np.isfinite(c.numbers[-1]) and c.numbers[-1] != 0]
    with np.errstate(all="ignore"):
        last, sums = np.array([x[-1] for x in numeric]), np.array([np.nansum(x[:-1]) for x in numeric])
        summed, averaged = np.isclose(last, sums, 1e-3, 0), np.isclose(last, sums / (len(rows) - 1), 1e-2, 0)
    if (len(numeric) > 1 and summed.all()) or (any(map(TOTAL.fullmatch, own)) and (summed | averaged).any()):
        raise InputError(
            f"The last {unit}, {rows[-1]} ({own[0]!r}), holds totals and not data. "
            f"Remove it, or use {option('drop_rows', int(rows[-1]))}."
        )
