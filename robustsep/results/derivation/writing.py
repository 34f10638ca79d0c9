"""A CVXPY expression in a lecture's notation, with the user's names where there are any."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.tree.reading import WRAPPERS, kind_of, value_of
from robustsep.data.arrays import dense
from robustsep.results.derivation.symbols import GREEK, Product, bracketed, is_letter, number_text, sum_text, unused

SAME = WRAPPERS | {"Promote", "broadcast_to", "reshape"}  # nodes that a formula does not show
FORMS = {
    "abs": "|{}|",
    "norm1": "‖{}‖₁",
    "norm_inf": "‖{}‖∞",
    "normNuc": "‖{}‖*",
    "sigma_max": "‖{}‖₂",
    "logistic": "log(1 + exp({}))",
    "Trace": "tr({})",
    "log_det": "logdet({})",
    "lambda_max": "λ_max({})",
}
OWN_NUMBERS = (0, 0.5, 1, 2)
FUNCTIONS = {"maximum": "max", "minimum": "min", "diag_vec": "diag", "diag_mat": "diag", "Hstack": "", "Vstack": ""}


class Writer:
    """Names each constant once: by `known`, or by its own name, or else by a letter that `legend` explains."""

    def __init__(self, problem: Any, known: Mapping[str, Any]) -> None:
        self.known = dict(known)
        self.legend: dict[str, tuple[int, ...]] = {}
        leaves = (*problem.variables(), *problem.parameters())
        given = {leaf.id: leaf.name() for leaf in leaves if not re.fullmatch(r"(var|param)\d+", leaf.name())}
        self.names = {key: GREEK.get(name, name) for key, name in given.items()}
        self.taken = {*self.names.values(), *self.known, *map(_own_name, problem.constants())}
        for leaf in leaves:
            if leaf.id not in self.names:
                letters = (
                    "ZUV" if leaf.ndim > 1 else "pq" if kind_of(leaf) != "Variable" else "xzv" if leaf.ndim else "ts"
                )
                self.names[leaf.id] = unused(letters, self.taken)
        self.has_labels = any(_is_labels(constant.value) for constant in problem.constants())

    def constant(self, node: Any) -> Product:
        """Return a node without variables as a product, without its value."""
        kind = kind_of(node)
        if kind in SAME:
            return self.constant(node.args[0])
        if kind == "NegExpression":
            return self.constant(node.args[0]).times(Product(-1.0))
        if kind == "multiply":
            return self.constant(node.args[1]).times(self.constant(node.args[0]))
        if kind == "DivExpression":
            return self.constant(node.args[0]).times(self.reciprocal(node.args[1]))
        if kind == "Constant" and not _own_name(node):
            return self._by_value(value_of(node))
        name = _own_name(node) if kind == "Constant" else self._written(node)
        return Product(scalars=(name,)) if node.size == 1 else Product(arrays=(name,))

    def reciprocal(self, node: Any) -> Product:
        divisor = self.constant(node)
        scalars = tuple(name[1:] if name[0] == "/" else f"/{bracketed(name)}" for name in divisor.scalars)
        return Product(1 / divisor.number, scalars, tuple(f"1/{bracketed(name)}" for name in divisor.arrays))

    def _by_value(self, value: Any) -> Product:
        if sp.issparse(value) and value.nnz < np.prod(value.shape):
            is_uniform = value.nnz == 0
        else:
            value = dense(value)
            is_uniform = np.ptp(value) == 0 and (value.ndim < 2 or min(value.shape) == 1 or not value.any())
        if is_uniform or value.shape == ():
            return self._number(float(value.max()))
        for name, other in self.known.items():
            for sign in (1, -1):
                is_turned = value.ndim == 2 and value.shape != np.shape(other) and np.ndim(other) == 2
                if not is_turned and _equal(sign * value, other):
                    return Product(sign, arrays=(name,))
                if value.ndim == 2 and _equal(sign * value.T, other):
                    return Product(sign, arrays=(f"{name}ᵀ",))
        is_matrix = value.ndim > 1 and min(value.shape) > 1
        if is_matrix and value.shape[0] == value.shape[1] and _equal(value, sp.eye_array(value.shape[0])):
            return Product(arrays=("I",))
        usual = ("X" if is_matrix else "y" if _is_labels(value) else "") if self.has_labels else ""
        name = unused(usual if usual and usual not in self.taken else "ABDFGH" if is_matrix else "cdghaf", self.taken)
        self.known[name] = value
        self.legend[name] = value.shape
        return Product(arrays=(name,))

    def _number(self, number: float) -> Product:
        """Give a number the one name that has its value. A formula's own numbers, such as the ½, take none."""
        names = [name for name, other in self.known.items() if np.ndim(other) == 0 and abs(other) == abs(number)]
        if len(names) != 1 or abs(number) in OWN_NUMBERS:
            return Product(number)
        return Product(number / self.known[names[0]], (names[0],))

    def text(self, node: Any) -> str:
        return sum_text([self.constant(node)]) if node.is_constant() and not node.variables() else self._written(node)

    def _written(self, node: Any) -> str:
        kind, args = kind_of(node), node.args
        if not args:  # a derived constraint may hold a parameter that a written dual lacks
            return self.names.get(node.id) or GREEK.get(node.name(), node.name())
        texts = [self.text(arg) for arg in args]
        if kind in SAME:
            return texts[0]
        along = {None: "", 0: " by column", 1: " by row"}.get(getattr(node, "axis", None), "") * (args[0].ndim == 2)
        if kind in FORMS:
            return FORMS[kind].format(texts[0]) + along
        match kind:
            case "AddExpression":
                terms = [text for text in texts if text != "0"] or ["0"]
                return terms[0] + "".join(f" − {t[1:]}" if t[0] == "−" else f" + {t}" for t in terms[1:])
            case "NegExpression":
                return (
                    texts[0][1:]
                    if texts[0][0] == "−" and _factor(texts[0][1:]) == texts[0][1:]
                    else f"−{_factor(texts[0])}"
                )
            case "multiply" | "DivExpression" if args[1].is_constant() or kind == "multiply" and args[0].is_constant():
                side = int(args[1].is_constant())
                factor = self.constant(args[side]) if kind == "multiply" else self.reciprocal(args[1])
                return sum_text([factor.times(Product(arrays=(_factor(texts[1 - side]),)))])
            case "MulExpression":
                return self._matrix_product(node, texts)
            case "Sum":
                return f"Σ {_factor(texts[0])}{along}"
            case "transpose":
                return f"{bracketed(texts[0])}ᵀ"
            case "index" | "special_index":
                return f"{bracketed(texts[0])}[{key_text(node)}]"
            case "Pnorm":
                order = {2: "_F" if kind_of(args[0]) == "reshape" and args[0].args[0].ndim == 2 else "₂"}
                return f"‖{texts[0]}‖{order[2]}{along}" if node.p == 2 else f"pnorm({texts[0]}, {node.p})"
            case "quad_over_lin":
                norm = "_F" if args[0].ndim == 2 and not along and min(args[0].shape) > 1 else "₂"
                return f"‖{texts[0]}‖{norm}²" + ("" if texts[1] == "1" else f"/{bracketed(texts[1])}") + along
            case "QuadForm":
                return f"{bracketed(texts[0])}ᵀ{bracketed(texts[1])} {bracketed(texts[0])}"
            case "power":
                power = float(node.p.value)
                known = {2: f"{bracketed(texts[0])}²", 0.5: f"√{bracketed(texts[0])}"}
                return known.get(power, f"power({texts[0]}, {number_text(power)})")
            case "huber" | "sum_largest":
                texts.append(self.text(node.M) if kind == "huber" else number_text(float(node.k)))
        return f"{FUNCTIONS.get(kind, kind)}({', '.join(texts)}){along}"

    def _matrix_product(self, node: Any, texts: list[str]) -> str:
        left, right = node.args
        if left.ndim == 1 and left.is_constant():
            row = self.constant(left)
            product = f"{bracketed(row.array_text)}ᵀ{bracketed(texts[1])}" if row.arrays else f"Σ {_factor(texts[1])}"
            return sum_text([Product(row.number, row.scalars, (product,))])
        if texts[0] == "1" and left.shape[-1] == 1:  # how CVXPY broadcasts a row
            return texts[1]
        first = bracketed(texts[0]) + "ᵀ" * (left.ndim == 1)
        return first + ("" if is_letter(first.rstrip("ᵀ")) and len(texts[1]) == 1 else " ") + bracketed(texts[1])

    def constraint(self, constraint: Any) -> str:
        kind, texts = kind_of(constraint), [self.text(arg) for arg in constraint.args]
        if kind == "Inequality":  # CVXPY turns ≥ round, so the side with more in it is put first
            is_turned = (
                constraint.args[0].is_constant()
                or not constraint.args[1].is_constant()
                and len(texts[1]) > len(texts[0])
            )
            return f"{texts[1]} ≥ {texts[0]}" if is_turned else f"{texts[0]} ≤ {texts[1]}"
        forms = {"Equality": "{0} = {1}", "Zero": "{0} = 0", "NonNeg": "{0} ≥ 0", "NonPos": "{0} ≤ 0", "PSD": "{0} ⪰ 0"}
        return (forms | {"SOC": "‖{1}‖₂ ≤ {0}"}).get(kind, f"{kind}({', '.join(['{}'] * len(texts))})").format(*texts)


def key_text(node: Any) -> str:
    """Return an index as Python writes it."""
    parts = []
    for key, length in zip(node.key if isinstance(node.key, tuple) else (node.key,), node.args[0].shape):
        if not isinstance(key, slice):
            parts.append(", ".join(map(str, np.ravel(key))) if np.size(key) <= 4 else "…")
            continue
        places = range(length)[key]
        ends = f"{places.start or ''}:{places.stop if 0 <= places.stop < length else ''}"
        parts.append(str(places.start) if len(places) == 1 else ends + (f":{places.step}" if places.step != 1 else ""))
    return ", ".join(parts)


def _factor(text: str) -> str:
    """Put brackets round a sum, but not round a product."""
    return Product(scalars=("a",), arrays=(text,)).text()[2:]


def _own_name(constant: Any) -> str:
    name = getattr(constant, "_name", None) or ""
    return GREEK.get(name, name)


def _is_labels(value: Any) -> bool:
    return not sp.issparse(value) and np.size(value) > 2 and set(np.unique(value)) == {-1, 1}


def _equal(one: Any, other: Any) -> bool:
    if sp.issparse(one) or sp.issparse(other):
        return one.shape == np.shape(other) and not (sp.csr_array(one) != sp.csr_array(other)).nnz
    return np.array_equal(np.squeeze(one), np.squeeze(other))
