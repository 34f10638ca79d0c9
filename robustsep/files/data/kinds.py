"""What a column is: numbers, categories, or something that must not become a feature unasked."""

import re
from collections import Counter

import numpy as np

from robustsep.data.arrays import LARGEST_VALUE, Array
from robustsep.data.errors import InputError
from robustsep.files.data.request import Request, option, quoted
from robustsep.files.data.table import Column, Table, gaps_in, is_text
from robustsep.files.data.text import is_long_integer, looks_numeric, to_number

JUDGED_WORDS = 2000  # the first distinct cells of a column
MAX_MARKS = 5  # no column of numbers has more kinds of stray mark
DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?|\d{1,4}([-/.])\w{1,3}\2\d{2,4}([ T].*)?|\d\d?:\d\d(:\d\d.*)?")
WITH_UNIT = re.compile(r"(-?[$€£¥]?)\s*[+-]?\d[\d.,]*\s*([^\d\s.,:-][^\d]{0,9}\d?)?")
# Such as "12.3(4)", "12.3 ± 0.4 g", "<0.5" or "[0.1, 2]": not read, but not to be passed over as text either.
QUALIFIED = re.compile(
    r"[<>≤≥~≈]=?\s*[-+]?\d*[.,]\d+|\(?[-+−]?\d[\d.,]*\s*(%?\s*(±|\+/?-).*|\([\d.,]+\))|\[[-+\d.,eE\s]+\]"
)
WORD = re.compile(r"(?i)[^\W\d_]{4}|^(?=.*[aeiouy])[a-z]{3}$")
MARK = re.compile(
    r"(?i)\W*(missing|none|null|unknown|undefined|absent|blank|empty|void|trace|error|invalid|fail|censor|pending|refused"
    r"|not\b|no\b|below|above|under|over|lost|skip).*|lo[dq]|nil|nan|err|unk|inf|neg|low"
)
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|rowid|identifier)|id[ _]?(no\.?|nr\.?|num|number|code)|unnamed: \d+)"
    r"|(?i:(sample|specimen|subject|patient|participant)([ _]?(no\.?|nr\.?|number|#))?)"
    r"|(?i:(record|obs|observation|row)[ _]?(no\.?|nr\.?|number|#))|__index_level_\d+__|.*[a-z]I[dD]|#"
)
# These also name measurements: a refractive index, nitric oxide, a count that was observed.
MAY_BE_IDENTIFIER = re.compile(r"(?i)index|idx|row|no\.?|record|obs|observation|id[\W_].*")
REMARKS = re.compile(r"(?i)(comment|note|remark)s?")
TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|average|mean)\b.*")


def holds_numbers(column: Column, is_label: bool = False) -> bool:
    """Whether the column was meant to, even if most of its cells are stray marks."""
    if not is_text(column):
        return True
    words = column.categories[:JUDGED_WORDS].tolist()
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(words))[: len(words)]
    numeric = np.array([bool(looks_numeric(word) or QUALIFIED.fullmatch(word)) for word in words], bool)
    if counts[numeric].sum() >= counts[~numeric].sum():
        return True
    numbers = sum(not is_long_integer(word) for word in np.array(words, object)[numeric])
    others = np.array(words, object)[~numeric]
    real_words = sum(bool(WORD.search(word)) and not MARK.fullmatch(word) for word in others)
    is_one_against_rest = is_label and numbers == 1 and real_words > 0  # as in 1 and "other"
    if numbers and len(others) <= max(numbers, MAX_MARKS) and real_words <= numbers and not is_one_against_rest:
        return True
    measures = (WITH_UNIT.fullmatch(word) for word in others if not DATE.fullmatch(word))
    units = Counter(match[2] or match[1] for match in measures if match)
    return max(units.values(), default=0) > max(len(others) / 2, min(4, counts.sum() / 2), 1)


def reason_to_leave_out(table: Table, name: str, column: Column) -> str | None:
    """Why a column is no feature, if it is none. `column` is floats if it holds numbers, and else words."""
    gaps = gaps_in(column)
    filled = len(gaps) - np.count_nonzero(gaps)
    is_index = table.named and name == "column 1"  # the header gave it no name
    if not filled:
        return "empty"
    if not is_text(column):
        is_named_so = is_index or IDENTIFIER.fullmatch(name)
        if (is_named_so or MAY_BE_IDENTIFIER.fullmatch(name)) and _tells_rows_apart(column[~gaps]):
            return "an identifier" if is_named_so or (np.diff(column) == 1).all() else "in doubt"
        return None
    distinct = len(column.categories)
    if REMARKS.fullmatch(name) and gaps.any():
        return "remarks"
    if all(map(DATE.fullmatch, column.categories[:JUDGED_WORDS])):
        return "dates or times"
    if distinct == 1 < filled == len(gaps):
        return "the same text in every row"
    is_unique = distinct == filled and (filled > 4 or is_index or _is_named_as_identifier(name))
    return "an identifier or free text" if is_unique or distinct > max(filled / 2, 10) else None


def identifies(name: str, column: Column) -> bool:
    """Whether the column is named as an identifier, or has another text in each row."""
    return _is_named_as_identifier(name) or (is_text(column) and len(column.categories) == len(column))


def counts_rows(values: Array) -> bool:
    return len(values) >= 20 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def numbers_in(column: Column, decimal: str | None) -> Array:
    """The number in each cell of a parsed column, and NaN where there is none."""
    if not is_text(column):
        return column
    values = np.array([*(to_number(word, decimal) for word in column.categories.tolist()), None], float)
    return values[column.codes]


def required_numbers(table: Table, name: str, request: Request, may_be_left: bool = False) -> Array:
    """The column as floats, or an error that names the other cells. It `may_be_left` out, or taken as words."""
    column = table.columns[name]
    numbers = numbers_in(column, table.decimal)
    if is_text(column):
        _require_no_words(table, name, np.isnan(numbers) & ~column.isna(), may_be_left)
        if table.decimal == "." and "decimal" not in request.options and column.categories.str.contains(",").any():
            request.note("Read numbers as in 1,234.5.")
    if max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) > LARGEST_VALUE:
        large = np.abs(numbers) > LARGEST_VALUE
        raise InputError(
            f"The column {name!r} has {numbers[large][0]:g} in {table.where(large)}. "
            f"Numbers must be finite, and at most {LARGEST_VALUE:g} in size."
        )
    return numbers


def require_no_totals(table: Table) -> None:
    """Refuse a last row that has a word of its own and sums up the rows above it."""
    texts = [column for column in table.columns.values() if is_text(column) and column.codes[-1] >= 0]
    own = [c[-1] for c in texts if not looks_numeric(c[-1]) and np.count_nonzero(c.codes == c.codes[-1]) == 1]
    if not own or len(table.rows) < 4:
        return
    numeric = [c for c in table.columns.values() if not is_text(c) or (len(c.categories) and looks_numeric(str(c[-1])))]
    numeric = [x for x in (numbers_in(c, table.decimal) for c in numeric) if np.isfinite(x[-1]) and x[-1] != 0]

    def is_sum(x: Array, count: int = 1, tolerance: float = 1e-3) -> bool:
        with np.errstate(all="ignore"):
            return bool(np.isclose(x[-1], np.nansum(x[:-1]) / count, tolerance, 0))

    is_called_so = any(map(TOTAL.fullmatch, own))
    if (len(numeric) > 1 and all(map(is_sum, numeric))) or (
        is_called_so and any(is_sum(x) or is_sum(x, len(x) - 1, 1e-2) for x in numeric)
    ):
        raise InputError(
            f"The last {table.unit}, {table.rows[-1]} ({own[0]!r}), holds totals and not data. "
            f"Remove it, or use {option('drop_rows', int(table.rows[-1]))}."
        )


def _is_named_as_identifier(name: str) -> bool:
    return bool(IDENTIFIER.fullmatch(name) or MAY_BE_IDENTIFIER.fullmatch(name))


def _tells_rows_apart(values: Array) -> bool:
    """Whether they are whole numbers, and mostly distinct."""
    return bool((values == np.round(values)).all()) and 2 * len(np.unique(values)) > len(values)


def _require_no_words(table: Table, name: str, unread: Array, may_be_left: bool) -> None:
    if not unread.any():
        return
    column = table.columns[name]
    words = column[unread].unique().tolist()
    # Numbers with commas may have stayed unread only because of a word among them.
    words = [word for word in words if not looks_numeric(word)] or words
    stray = column.isin(words)
    if looks_numeric(words[0]):
        advice = f"The decimal mark is in doubt: use {option('decimal', '.')} or {option('decimal', ',')}"
    elif len(words) == 1:
        advice = (
            f"Correct it, count it as a gap with {option('missing_values', words[0][:60])}, "
            f"or leave the {table.unit} out with {option('drop_rows', int(table.rows[stray][0]))}"
        )
    elif len(words) <= MAX_MARKS and not re.search(r"[\d,]", "".join(words)):
        marks = sorted(words, reverse=True)  # a dash in front would be taken for an option
        advice = f"Correct them, or count them as gaps with {option('missing_values', marks)}"
    else:
        advice = "Write the numbers alone, or as in '12.3 ± 0.4'"
    if may_be_left:
        advice += f". The column can also be given to {option('drop')} or {option('categorical')}"
    raise InputError(
        f"The column {name!r} should hold numbers, but has {quoted(words, 3)} in {table.where(stray)}. {advice}."
    )
