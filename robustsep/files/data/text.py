"""Single cells and names: the number that a text spells, and when two spellings mean the same."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

EXACT_INTEGERS = 2**53
# Narrower than float(), which would read 2020_01 as 202001.
MAY_BE_NUMBER = re.compile(r"[-+\N{MINUS SIGN}\d\s.,'’eE]+|\s*[-+]?(inf|infinity)\s*", re.IGNORECASE)
GROUPED = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}([{other} \xa0\u202f'’])\d{{3}}(?:\1\d{{3}})*|\d+|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_DIGITS = r"[\d.,][\d.,'’\xa0\u202f]*(?:[eE][-+]?\d+)?"
# "12.3 ± 0.4", "12.3 +/- 2%" or "12.3 +0.4 -0.2"
WITH_ERROR = re.compile(
    rf"\s*(?P<value>[-+−]?{_DIGITS})\s*"
    rf"(?:(?:±|\+/?[-−])\s*(?P<both>{_DIGITS} ?%?)|\+(?P<above>{_DIGITS} ?%?)[\s/]*[-−](?P<below>{_DIGITS} ?%?))\s*"
)


def to_number(text: str, decimal: str | None = None) -> float | None:
    """The number written, if any. Thousands may be grouped only where the decimal mark is known."""
    if not MAY_BE_NUMBER.fullmatch(text):  # much quicker than letting float() fail
        return None
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    match = GROUPED[decimal].fullmatch(text) if decimal else None
    if match:
        return float(text.replace(match[1] or " ", "").replace(",", "."))
    if decimal == "," and "." in text:
        return None
    try:
        return float(text)
    except ValueError:
        return None


def any_number(text: str) -> float | None:
    """The number written, with whichever decimal mark fits."""
    number = to_number(text, ".")
    return to_number(text, ",") if number is None else number


def looks_numeric(text: str) -> bool:
    return any_number(text) is not None


def looks_measured(text: str) -> bool:
    """Whether it is a number, perhaps with an error bar."""
    return looks_numeric(text) or bool(WITH_ERROR.fullmatch(text))


def is_long_integer(text: str) -> bool:
    """Whether it is a whole number that a float cannot tell from its neighbours."""
    return text.lstrip("+-").isdecimal() and abs(to_number(text) or 0) >= EXACT_INTEGERS


def as_text(cell: Any) -> str:
    """One spelling for each value: 12.0 is "12", and an accent is joined to its letter."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.replace("\0", "").strip())
    return repr(float(cell) + 0.0).removesuffix(".0")


def spelling_key(text: str) -> str:
    """A key that is equal for texts that differ only as one word does when several people type it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def name_key(name: str) -> str:
    return spelling_key(name).replace(" ", "").replace("_", "")


def split_unit(name: str) -> tuple[str, str]:
    """Such as "mass" and "g", for "mass (g)" or "mass [g]". A number in brackets only tells duplicates apart."""
    found = re.fullmatch(r"(.*?[^ ]) ?[(\[](?!\d+\))([^()\[\]]+)[)\]]", name)
    return (found[1], found[2].strip()) if found else (name, "")


def grouped(texts: Iterable[str], key: Callable[[str], Any]) -> dict[Any, list[str]]:
    groups: dict[Any, list[str]] = {}
    for text in texts:
        groups.setdefault(key(text), []).append(text)
    return groups
