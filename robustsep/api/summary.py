"""What a displayed solution shows: the problem's parameters, the fitted function, and what is proved."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustsep.checker.certificate import Certificate, Status
from robustsep.data.arrays import Array, dense
from robustsep.data.errors import listing
from robustsep.files.data.schema import named_classes
from robustsep.results.ensembles import KernelEnsemble
from robustsep.results.fitted import KernelModel, LinearModel
from robustsep.results.schemes import score_names
from robustsep.results.solution import BaseSolution

MAX_TERMS = 6  # of a plane's equation; of more, the largest are shown
MAX_VALUES = 8  # of a user's variables, and of the shadow prices
MAX_PLANES = 5  # of a model with one for each class
NEGLIGIBLE = 1e-12  # beside the largest weight, an intercept this small is rounding
SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def summary_lines(solution: BaseSolution) -> list[tuple[str, str]]:
    """Labels and texts. The optimality conditions are left to the certificate's own display."""
    parameters = [f"{name}={_brief(value)}" for name, value in solution.params.items() if value is not None]
    lines = [("parameters", ", ".join(parameters))] if parameters else []
    return (
        lines + _model_lines(solution) + value_lines(solution) + solution.lines() + _proof_lines(solution.certificate)
    )


def affine_text(w: Array, b: float, names: Sequence[str] | None = None, digits: int = 6) -> str:
    """wᵀx + b written out, such as "0.5 hours − 2 sleep + 1"."""
    used = np.flatnonzero(w)
    shown = np.sort(used[np.argsort(-abs(w[used]), kind="stable")[:MAX_TERMS]])
    terms = [_term(w[j], names[j] if names else f"x{j + 1}".translate(SUBSCRIPT_DIGITS), digits) for j in shown]
    if not terms or abs(b) > NEGLIGIBLE * min(1.0, abs(w).max()):
        terms.append(_term(b, "", digits))
    text = " ".join(terms)
    text = text[2:] if text.startswith("+") else "−" + text[2:]
    return text + (f", and {len(used) - len(shown):,} smaller weights" if len(used) > len(shown) else "")


def _term(weight: float, name: str, digits: int = 6) -> str:
    """A signed term, such as "− 2 sleep" or "+ hours"."""
    size = f"{abs(weight):.{digits}g}"
    product = name if name and size == "1" else f"{size} {name}".rstrip()
    return f"{'−' if weight < 0 else '+'} {product}"


def _model_lines(solution: BaseSolution) -> list[tuple[str, str]]:
    model, classes, names = solution.model, named_classes(solution), solution.feature_names
    if isinstance(model, KernelEnsemble) and model.planes is None:
        functions = f"{len(model.b):,} of the form Σ βᵢ k(xᵢ, x) + b"
        return [("functions", f"{functions}, which share {model.coefficients.shape[0]:,} support vectors")]
    W: Any = model.planes if isinstance(model, KernelEnsemble) else getattr(model, "w", None)
    if np.ndim(W) == 2 and model is not None and classes is not None:
        labels = score_names(classes, solution.scheme)
        planes = zip(labels, dense(W[:MAX_PLANES]), np.broadcast_to(model.b, W.shape[0]))
        lines = [(f"score of {label}", affine_text(w, b, names)) for label, w, b in planes]
        others = "other pairs" if solution.scheme == "ovo" else "other classes"
        return lines + ([(others, listing(labels[MAX_PLANES:]))] if len(labels) > MAX_PLANES else [])
    if isinstance(model, KernelModel) and model.plane is None:
        offset = _term(model.b, "")
        lines = [("function", f"f(x) = Σ βᵢ k(xᵢ, x) {offset}, over {len(model.support):,} support vectors")]
    elif isinstance(model, LinearModel | KernelModel) and np.ndim(model.w) == 1 and np.size(model.b) == 1:
        lines = [("plane", f"f(x) = {affine_text(model.w, np.asarray(model.b).item(), names)}")]
    else:
        return []
    if classes is not None and len(classes) == 2:
        lines.append(("predicts", f"{classes[1]} where f(x) > 0, and {classes[0]} elsewhere"))
    return lines


def value_lines(solution: BaseSolution) -> list[tuple[str, str]]:
    """A user's variables, shadow prices and witness. Beside a plane, only single numbers are worth the room."""
    witness = solution.witness if isinstance(solution.witness, dict) else {}
    groups = {"{}": solution.variables, "price of {}": solution.multipliers, "witness: {}": witness}
    lines = []
    for label, values in groups.items():
        if isinstance(solution.model, LinearModel):
            values = {name: value for name, value in values.items() if name != "b" and _size(value) == 1}
        lines += [(label.format(name), _numbers(value)) for name, value in list(values.items())[:MAX_VALUES]]
    return lines


def _size(value: Any) -> int:
    return sum(map(np.size, value)) if isinstance(value, list) else np.size(value)


def _numbers(value: Any) -> str:
    if isinstance(value, list) or _size(value) > MAX_TERMS:
        return f"({_size(value):,} values)"
    return ", ".join(f"{entry:.6g}" for entry in np.ravel(value))


def _proof_lines(certificate: Certificate) -> list[tuple[str, str]]:
    proof = "proved" if certificate.proved else "not proved"
    bounds = f"{certificate.lower:.12g} ≤ optimum ≤ {certificate.upper:.12g}"
    verdicts = {Status.INFEASIBLE: "no point is feasible", Status.UNBOUNDED: "the objective has no limit"}
    text = f"{verdicts.get(certificate.status, bounds)} ({proof})"
    routine = {"lower bound", "upper bound", "gap", *(condition.name for condition in certificate.conditions)}
    return [("certificate", text), *(line for line in certificate.lines() if line[0] not in routine)]


def _brief(value: Any) -> str:
    """A parameter's value, or the size of one that would fill the screen."""
    if callable(value):
        return getattr(value, "__name__", "a function")
    if isinstance(value, list | tuple | np.ndarray):
        cells = np.asarray(value, dtype=object)
        if cells.size > MAX_TERMS or any(np.ndim(cell) for cell in cells.flat):
            return f"({' x '.join(map(str, cells.shape))} values)"
        return str(cells.tolist())
    return f"{value:.6g}" if isinstance(value, float) else str(value)
