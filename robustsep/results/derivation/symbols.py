"""Sums of products of named things, kept both as text and as CVXPY expressions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp

LETTERS = dict(
    zip(
        ["alpha", "beta", "gamma", "delta", "eta", "theta", "kappa", "lambda", "mu", "nu", "xi", "rho", "sigma", "tau"],
        "αβγδηθκλμνξρστ",
    )
)
GREEK = LETTERS | {"epsilon": "ε", "lam": "λ", "lambd": "λ", "phi": "φ"}
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
FRACTIONS = {0.5: "½", 0.25: "¼"}


@dataclass(frozen=True, eq=False)
class Product:
    """`number` times single numbers by name, times arrays entry by entry. `value` is all of it but `number`."""

    number: float = 1.0
    scalars: tuple[str, ...] = ()
    arrays: tuple[str, ...] = ()
    value: Any = None

    def times(self, other: "Product", value: Any = None) -> "Product":
        return Product(self.number * other.number, other.scalars + self.scalars, self.arrays + other.arrays, value)

    @property
    def array_text(self) -> str:
        return "∘".join(map(bracketed, self.arrays)) if len(self.arrays) > 1 else "".join(self.arrays)

    @property
    def entry_text(self) -> str | None:
        """Entry i of the arrays, if they all have plain names."""
        return "".join(f"{name}ᵢ" for name in self.arrays) if all(map(is_letter, self.arrays)) else None

    def text(self, by_entry: bool = False) -> str:
        """Return it without its sign."""
        arrays = self.array_text
        if by_entry and arrays:
            arrays = self.entry_text or f"({arrays})ᵢ"
        over = [name for name in self.scalars if name.startswith("/")]
        names = sorted((name for name in self.scalars if name not in over), key=lambda name: name.startswith("Σ"))
        names += [arrays] if arrays else []
        names = [bracketed(name) if len(names) > 1 and _is_sum(name) else name for name in names]
        text = " ".join(names) if all(is_letter(name) for name in names[:-1]) else "·".join(names)
        return with_number(abs(self.number), text) + "".join(over)


Sum = list[Product]


def scaled(parts: Sum, factor: float) -> Sum:
    return [replace(part, number=part.number * factor) for part in parts]


def sum_text(parts: Sum, by_entry: bool = False) -> str:
    """Write a sum with its positive terms first."""
    ordered = sorted(parts, key=lambda part: part.number < 0)
    text = "".join((" − " if part.number < 0 else " + ") + part.text(by_entry) for part in ordered)
    return "0" if not text else text[3:] if text[1] == "+" else "−" + text[3:]


def sum_value(parts: Sum, shape: tuple[int, ...]) -> Any:
    values = [part.value if part.number == 1 else part.number * part.value for part in parts]
    return sum(values[1:], values[0]) if values else cp.Constant(np.zeros(shape))


def with_number(number: float, text: str) -> str:
    """Write a positive number in front of a product."""
    if not text:
        return FRACTIONS.get(number, number_text(number))
    if number == 1:
        return text
    if number in FRACTIONS:
        return FRACTIONS[number] + (" " if text[0] == "Σ" else "") + text
    return number_text(number) + ("·" if text[0].isdigit() or text[0] in "½¼" else " ") + text


def number_text(number: float) -> str:
    digits, _, exponent = f"{number:.6g}".partition("e")
    if not exponent:
        return digits.replace("-", "−").replace("inf", "∞")
    power = "10" + str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if digits == "1" else f"{digits}·{power}".replace("-", "−")


def is_letter(text: str) -> bool:
    return re.fullmatch(r"[^\W\d_Σ][₀-₉]*", text) is not None


def bracketed(text: str) -> str:
    """Put brackets round anything that a following factor or exponent could split."""
    return f"({text})" if re.search(r"[ ∘·/−]", _outline(text)) else text


def _is_sum(text: str) -> bool:
    return re.search(r" [+−] |^−", _outline(text)) is not None


def _outline(text: str) -> str:
    """Return the text without what its brackets hold."""
    inner = r"\([^()]*\)|\[[^\[\]]*\]|‖[^‖]*‖|\|[^|]*\||⟨[^⟨⟩]*⟩"
    while re.search(inner, text):
        text = re.sub(inner, "x", text)
    return text


def unused(candidates: Iterable[str], taken: set[str]) -> str:
    """Take the first name that is free, with a subscript once they have all gone."""
    candidates = list(candidates)
    for count in range(len(taken) + 1):
        for letter in candidates:
            name = letter + (str(count).translate(SUBSCRIPTS) if count else "")
            if name not in taken:
                taken.add(name)
                return name
    raise AssertionError
