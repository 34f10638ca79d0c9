"""Which columns of a table are the error bars of which others: as the caller says, or as their names do."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from robustsep.data.errors import InputError
from robustsep.files.data.request import Request, option, quoted, several
from robustsep.files.data.table import Table, texts_of
from robustsep.files.data.text import grouped, looks_measured, split_unit

Pairs = dict[str, tuple[str, ...]]  # feature -> its columns (below, above)

ERROR_OPTIONS = ("errors", "errors_below", "errors_above")
SAMPLE = 60  # the rows by which a column is judged
DUPLICATE = re.compile(r" \(\d+\)$")
ONLY_ERROR = {"±", "err", "errs", "unc", "uncert", "uncertainty", "stderr"}
SPREAD = {"sigma", "σ", "sd", "se", "std", "stdev", "stddev"}  # as often a feature, such as a sensor's variability
ERROR = ONLY_ERROR | SPREAD | {"error", "errors", "sem"}
BELOW = {"lo", "low", "lower", "minus", "down", "neg", "below", "-"}
ABOVE = {"hi", "high", "upper", "plus", "up", "pos", "above", "+"}
PERCENT, RELATIVE = {"%", "pct", "percent"}, {"rel", "relative", "frac", "fractional"}
ABOUT_ERRORS = ERROR | BELOW | ABOVE | PERCENT | RELATIVE | {"abs", "absolute", "standard", "of", "in"}


def words_of(name: str) -> list[str]:
    """Such as "mass", "err" and "%", for "massErr (%)". The number that tells duplicates apart is left out."""
    text = DUPLICATE.sub("", name).replace("+/-", "±").replace("+-", "±")
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()
    return re.findall(r"[^\W\d_]+|\d+|[±%]|(?<!\w)[-+](?=\w)|[-+](?!\w)", text)


def stated_pairs(table: Table, request: Request) -> Pairs:
    both, below, above = (_matches(table, name, request.get(name)) for name in ERROR_OPTIONS)
    below = both | below
    above = both | above
    one_sided = sorted(below.keys() ^ above.keys())
    if one_sided:
        raise InputError(
            f"There is an error bar on only one side of {quoted(one_sided)}. Give both "
            f"{option('errors_below')} and {option('errors_above')}, or {option('errors')} for both."
        )
    return {name: (below[name], above[name]) for name in below}


def evident_pairs(table: Table, taken: Collection[Any], request: Request) -> Pairs:
    """Columns such as "mass_err", "Mass error (g)" or "mass_err_lo", and a bare "±" after its measurement."""
    candidates = {name for name in table.columns if name not in taken and ERROR.intersection(words_of(name))}
    if not candidates:
        return {}
    by_subject = grouped((name for name in table.columns if name not in candidates), _subject)
    qualified = grouped((subject for subject in by_subject if subject != _core(subject)), _core)
    found: dict[str, dict[str, str]] = {}
    previous: list[str] = []
    for name in table.columns:
        if name not in candidates:
            previous = [name]
            continue
        subject, words = _subject_among(name, qualified)
        is_bare = not subject and (ONLY_ERROR.intersection(words) or DUPLICATE.search(name))
        owners = previous if is_bare else by_subject.get(subject, [])
        if len(owners) != 1 or not any(map(looks_measured, _first_cells(table, owners[0], request))):
            continue
        for side in _sides(words, _first_cells(table, name, request)):
            if (other := found.setdefault(owners[0], {}).setdefault(side, name)) != name:
                raise InputError(
                    f"Both {other!r} and {name!r} look like the error bar of {owners[0]!r}. Choose one with "
                    f"{option('errors')}, or keep all columns as features with {option('features', '*')}."
                )
    return {name: (sides["below"], sides["above"]) for name, sides in found.items() if len(sides) == 2}


def require_plain_names(pairs: Pairs) -> None:
    """Ask about a column that is named as a spread, and not as an error."""
    for name, pair in pairs.items():
        for bar in pair:
            words = set(words_of(split_unit(bar)[0])) - set(words_of(name))
            if words & SPREAD and not words & (ERROR - SPREAD):
                raise InputError(
                    f"The column {bar!r} could be the error bar of {name!r}, or a feature. Take such columns as "
                    f"error bars with {option('errors', 'auto')}, or as features with {option('features', '*')}."
                )


def _subject(name: str) -> str:
    """What a column's name says besides its unit, and besides that it is an error bar."""
    words = words_of(split_unit(DUPLICATE.sub("", name))[0])
    if not ERROR.intersection(words):
        return " ".join(word for word in words if word not in PERCENT)
    return _core(re.sub(r"\b(err(or)?) [12]$", r"\1", " ".join(words)))


def _core(text: str) -> str:
    return " ".join(word for word in text.split() if word not in ABOUT_ERRORS)


def _subject_among(bar: str, qualified: dict[str, list[str]]) -> tuple[str, list[str]]:
    """A bar's subject, and its other words. "abs_mag_err" belongs to "abs_mag" if there is one, and else to "mag"."""
    text = f" {' '.join(words_of(bar))} "
    core = _subject(bar)
    subject = max((subject for subject in qualified.get(core, ()) if f" {subject} " in text), key=len, default=core)
    return subject, (text if subject == core else text.replace(f" {subject} ", " ", 1)).split()


def _first_cells(table: Table, name: str, request: Request) -> list[str]:
    """The first cells that are not gaps, without the signs that go with an error bar."""
    return [text.strip("±% ") for text in texts_of(table.columns[name][:SAMPLE]) if text.lower() not in request.marks]


def _sides(words: list[str], cells: list[str]) -> list[str]:
    """The sides that a column gives a bar for: none if it holds text, flags or signed values.

    Astronomers' err1 is the upper bar, and err2 the negative lower one.
    """
    numbers = list(filter(looks_measured, cells))
    digit = words[-1] if len(words) > 1 and words[-2] in ERROR else None
    is_negative = any(text.startswith(("-", "−")) for text in numbers)
    if 2 * len(numbers) <= len(cells) or set(numbers) == {"0", "1"}:
        return []
    if BELOW.intersection(words) or (digit == "2" and is_negative):
        return ["below"]
    if is_negative or digit == "2":
        return []
    return ["above"] if ABOVE.intersection(words) or digit == "1" else ["below", "above"]


def _matches(table: Table, name: str, given: Any) -> dict[str, str]:
    """Feature -> column, from "{}_err", "mean {}={} error", "mass=sigma", several of those, or a mapping."""
    pairs = {}
    for left, right in _items(given):
        if "{}" not in str(left):
            pairs[table.one(left)] = table.one(right)
        elif matched := _by_pattern(table, left, str(right)):
            pairs |= matched
        else:
            raise InputError(
                f"{option(name)} matches no column with {right!r}. Write it as 'auto', as '{{}}_err' or as "
                f"'FEATURE=COLUMN'. The columns are {quoted(table.columns)}."
            )
    return pairs


def _items(given: Any) -> list[tuple[Any, Any]]:
    items: list[tuple[Any, Any]] = []
    for item in several(given) if given is not None else ():
        if isinstance(item, Mapping):
            items += item.items()
        elif item != "auto":
            parts = str(item).split(",")
            for part in parts if all("=" in part or "{}" in part for part in parts) else [str(item)]:
                feature, _, column = part.rpartition("=")
                items.append((feature or "{}", column))
    return items


def _by_pattern(table: Table, feature: str, column: str) -> dict[str, str]:
    """A unit stays at the end of both names: "{} err" pairs "mass (g)" with "mass err (g)"."""
    pattern = re.compile("(.+)".join(map(re.escape, feature.strip().split("{}", 1))), re.IGNORECASE)
    pairs = {}
    for name in table.columns if "{}" in column else ():
        for stem in filter(None, map(pattern.fullmatch, (split_unit(name)[0], name))):
            wanted = column.replace("{}", stem[1])
            if (found := table.find(wanted) or table.find_but_for_unit(wanted)) and found != name:
                pairs[name] = found
    return pairs
