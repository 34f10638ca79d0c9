"""Derive a problem's dual by one pass down its tree.

Each constraint and each atom gets a multiplier, which is passed down to the variables. An atom's weight is the
multiplier that reaches it. The dual's objective is what reaches the constants, less the atoms' conjugates, and what
reaches each variable must cancel. An atom of a bare variable needs no multiplier of its own: it takes up the rest.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.tree import reading
from robustsep.atoms.tree.piecewise import NonPositive
from robustsep.atoms.tree.reading import Application, kind_of
from robustsep.atoms.tree.spectral import SymmetricRule
from robustsep.checker.tree import linear_maps
from robustsep.data.arrays import dense
from robustsep.results.derivation import symbols
from robustsep.results.derivation.adjoints import paired_with, passed_down, shaped, widened
from robustsep.results.derivation.symbols import Product, Sum, bracketed, scaled, sum_text, sum_value
from robustsep.results.derivation.writing import Writer

SPELLED = {letter: name for name, letter in symbols.LETTERS.items()}


class Line(NamedTuple):
    """A constraint of the dual as it is written, and in CVXPY."""

    text: str
    constraints: list[Any]


@dataclass(frozen=True, eq=False)
class Opened:
    """An atom or a constraint with the weight that reached it. `sign` is that of a bare variable in it."""

    application: Application
    weight: Sum
    shape: tuple[int, ...]
    sign: float = 1.0


class Dual:
    """`problem` is the dual in CVXPY. `gains` are its objective's terms, and `pairs` maps labels to multipliers."""

    def __init__(self, primal: Any, names: Mapping[str, Any] | None = None) -> None:
        self.writer = Writer(primal, names or {})
        self.gains: Sum = []
        self.lines: list[Line] = []
        self.pairs: dict[str, str] = {}
        self._slopes: dict[int, Sum] = defaultdict(list)
        self._waiting: dict[int, list[Opened]] = defaultdict(list)
        for part in (primal.objective.expr, *(arg for c in primal.constraints for arg in c.args)):
            self.writer.text(part)  # so that constants are lettered in the primal's order
        sense = 1 if primal.objective.NAME == "minimize" else -1
        objective = primal.objective.expr
        self._reach(objective, [Product(sense, value=cp.Constant(np.ones(objective.shape)))])
        for requirement in reading.requirements(primal):
            self._require(requirement)
        for variable in primal.variables():
            self._close(variable)
        self.gains = scaled([gain for gain in self.gains if gain.number], sense)
        goal = cp.Maximize if sense > 0 else cp.Minimize
        self.problem = cp.Problem(goal(sum_value(self.gains, ())), [c for line in self.lines for c in line.constraints])

    def _require(self, requirement: reading.Requirement) -> None:
        application = requirement.application
        letter = self._open(Opened(application, [], application.args[0].shape))
        if letter and requirement.source is not None and requirement.source.label:
            self.pairs[requirement.source.label] = letter

    def _reach(self, node: Any, parts: Sum) -> None:
        kind = kind_of(node)
        if not node.variables():
            self.gains += [paired_with(node, part, self.writer) for part in parts]
        elif kind == "Variable":
            self._slopes[node.id] += parts
        elif (same := reading.rewritten(node)) is not None:
            self._reach(widened(same, node.shape), parts)
        elif kind in linear_maps.KINDS:
            for arg, passed in passed_down(node, parts, self.writer):
                self._reach(arg, passed)
        elif kind == "QuadForm":
            self._reach(self._as_squares(node), parts)
        else:
            application = reading.application_of(node)
            for requirement in reading.implied_by(node):
                self._require(requirement)
            self._open(Opened(application, scaled(parts, application.sign), node.shape))

    def _as_squares(self, form: Any) -> Any:
        P = dense(form.args[1].value)
        sign = -1 if np.trace(P) < 0 else 1
        values, vectors = np.linalg.eigh(sign * (P + P.T) / 2)
        name = f"√{bracketed(self.writer.text(sign * form.args[1]))}"
        root = cp.Constant((vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T, name=name)
        return shaped(sign * cp.sum_squares(root @ cp.vec(form.args[0], order="C")), form.shape)

    def _open(self, opened: Opened) -> str | None:
        """Give it multipliers and return the first one's letter, unless it can wait for its variable."""
        application = opened.application
        bare, sign = _bare_variable(application)
        if bare is not None:
            self._waiting[bare.id].append(replace(opened, sign=sign))
            return None
        shapes = [
            opened.shape if application.is_entrywise or k else arg.shape for k, arg in enumerate(application.args)
        ]
        slopes = [self._fresh(shape, application) for shape in shapes]
        self._state(opened, slopes, shapes)
        for arg, slope, shape in zip(application.args, slopes, shapes):
            self._reach(widened(arg, shape), slope)
        return sum_text(slopes[0])

    def _fresh(self, shape: tuple[int, ...], application: Application) -> Sum:
        letter = symbols.unused(SPELLED, self.writer.taken)
        name = SPELLED[letter[0]] + letter[1:].translate({v: k for k, v in symbols.SUBSCRIPTS.items()})
        variable = cp.Variable(shape, name=name, symmetric=isinstance(application.rule, SymmetricRule))
        return [
            Product(scalars=(letter,), value=variable)
            if variable.size == 1
            else Product(arrays=(letter,), value=variable)
        ]

    def _close(self, variable: Any) -> None:
        """What has reached the variable must cancel. Solve that for one multiplier if there is one, or state it."""
        waiting = sorted(self._waiting[variable.id], key=lambda opened: not opened.application.rule.wording().conjugate)
        parts = self._slopes[variable.id]
        for opened in waiting[1:]:
            slope = self._fresh(variable.shape, opened.application)
            self._state(opened, [slope], [variable.shape])
            parts = parts + scaled(slope, opened.sign)
        places = reading.places_of(variable)
        if _is_symmetric(variable):
            parts = [replace(part, value=(part.value + cp.swapaxes(part.value, -1, -2)) / 2) for part in parts]
        if waiting:
            self._state(waiting[0], [scaled(parts, -waiting[0].sign)], [variable.shape])
        elif parts:
            value, name = sum_value(parts, variable.shape), self.writer.names[variable.id]
            where = f" where {name} is free" if places.min() < 0 else " in its symmetric part" * _is_symmetric(variable)
            if where:
                numbers, firsts = np.unique(places, return_index=True)
                value = shaped(value, (variable.size,))[firsts[numbers >= 0]]
            self.lines.append(Line(_compared(parts, "=") + where, [value == 0]))

    def _state(self, opened: Opened, slopes: list[Sum], shapes: list[tuple[int, ...]]) -> None:
        """Add the conjugate to the objective, and its domain to the constraints."""
        rule, layout = opened.application.rule, opened.application.layout
        values = [sum_value(slope, shape) for slope, shape in zip(slopes, shapes)]
        rows = len(layout)
        first = values[0]
        if not opened.application.is_entrywise:
            order = layout[:, : first.size // rows].ravel()
            first = first if (order == np.arange(first.size)).all() else shaped(first, (first.size,))[order]
        columns = [shaped(value, (rows, value.size // rows)) for value in (first, *values[1:])]
        u = columns[0] if len(columns) == 1 else cp.hstack(columns)
        weight: Any = None if rule.is_constraint else shaped(sum_value(opened.weight, opened.shape), (rows, 1))
        conjugate, domain = rule.dual(weight, u)
        if (total := rule.total(layout.shape[1])) is not None:
            domain.append(cp.sum(u[:, total.places], axis=1, keepdims=True) == total.factor * weight)
        if weight is not None and weight.is_constant() and not weight.value.all() and not rule.has_domain:
            domain.append(u[np.flatnonzero(weight.value == 0)] == 0)
        wording = rule.wording()
        words = _words(opened, slopes)
        if wording.conjugate:
            gain = (
                _squares(slopes[0], opened.weight)
                if wording.conjugate == "{squares}"
                else Product(arrays=(_filled(wording.conjugate, words),))
            )
            factor = gain.number * wording.factor
            self.gains.append(replace(gain, number=-factor, value=conjugate / factor))
        along = (
            ""
            if opened.application.is_entrywise or rows == 1
            else " by row"
            if layout[0, -1] < layout[1, 0]
            else " by column"
        )
        texts = (
            [_compared(slopes[0], "≥")]
            if rule == NonPositive()
            else [_filled(text, words) + along * ("‖" in text or "{sum}" in text) for text in wording.domain]
        )
        if texts or domain:
            self.lines.append(Line(",   ".join(texts), domain))

    def constraint_texts(self) -> list[str]:
        """Return the equalities and then the rest, with α ≥ 0 and α ≤ C as one."""
        texts = [text for line in self.lines for text in line.text.split(",   ") if text]
        for floor in [text for text in texts if text.endswith(" ≥ 0")]:
            cap = next((text for text in texts if text.startswith(f"{floor[:-4]} ≤ ")), None)
            if cap is not None:
                texts[texts.index(cap)] = f"0 ≤ {cap}"
                texts.remove(floor)
        return sorted(dict.fromkeys(texts), key=lambda text: " = " not in text)


def _is_symmetric(variable: Any) -> bool:
    return any(variable.attributes[name] for name in ("symmetric", "PSD", "NSD"))


def _bare_variable(application: Application) -> tuple[Any, float]:
    """Return the variable that is the only argument, and its sign there. Its pattern must suit the rule."""
    node, sign = application.args[0], 1.0
    while kind_of(node) in ("AddExpression", "NegExpression"):
        rest = [arg for arg in node.args if not (arg.is_zero() and not arg.parameters() and not arg.variables())]
        if len(rest) != 1 or rest[0].shape != node.shape:
            break
        sign = -sign if kind_of(node) == "NegExpression" else sign
        node = rest[0]
    is_bare = kind_of(node) == "Variable" and len(application.args) == 1 and application.layout.size == node.size
    if (
        not is_bare
        or reading.places_of(node).min() < 0
        or _is_symmetric(node) != isinstance(application.rule, SymmetricRule)
    ):
        return None, 1.0
    return node, sign


def _compared(parts: Sum, relation: str) -> str:
    """Write that a sum is 0, or at least 0, with its negative terms moved across."""
    plus = [part for part in parts if part.number > 0]
    minus = scaled([part for part in parts if part.number < 0], -1)
    is_turned = bool(minus) and all(part.value.is_constant() for part in plus)
    if is_turned:
        return f"{sum_text(minus)} {relation.replace('≥', '≤')} {sum_text(plus)}"
    return f"{sum_text(plus)} {relation} {sum_text(minus)}"


def _unsigned(parts: Sum) -> Sum:
    return scaled(parts, -1) if all(part.number < 0 for part in parts) else parts


def _squares(slope: Sum, weight: Sum) -> Product:
    """Write Σ uᵢ² / λᵢ, as a norm where the weight is one number."""
    if len(weight) != 1 or weight[0].arrays:
        top, bottom = (bracketed(sum_text(parts, by_entry=True)) for parts in (_unsigned(slope), weight))
        return Product(arrays=(f"Σ {top}²/{bottom}",))
    over = tuple(name[1:] if name[0] == "/" else f"/{bracketed(name)}" for name in weight[0].scalars)
    return Product(1 / weight[0].number, over, (f"‖{sum_text(_unsigned(slope))}‖₂²",))


def _words(opened: Opened, slopes: list[Sum]) -> dict[str, str]:
    texts = [sum_text(slope) for slope in slopes]
    entry = bracketed(sum_text(opened.weight, by_entry=True))
    ui = bracketed(sum_text(slopes[0], by_entry=True))
    return {
        "u": texts[0] if len(texts) == 1 else f"({', '.join(texts)})",
        "size": sum_text(_unsigned(slopes[0])),
        "minus": sum_text(scaled(slopes[0], -1)),
        "minus_i": bracketed(sum_text(scaled(slopes[0], -1), by_entry=True)),
        "u0": bracketed(texts[0]),
        "u1": bracketed(texts[-1]),
        "ui": ui,
        "sum": f"Σ {ui}" if len(texts) == 1 else " + ".join(texts),
        "l": sum_text(opened.weight),
        "li": entry,
        "over": "" if entry == "1" else f"/{entry}",
        "times": "" if entry == "1" else f"{entry} ",
    }


def _filled(template: str, words: dict[str, str]) -> str:
    before, dot, after = template.partition("·{l}")
    if dot and words["l"] == "1":
        return (before + after).format_map(words)
    return template.replace("·{l}", "·{factor}").format_map(words | {"factor": bracketed(words["l"])})
