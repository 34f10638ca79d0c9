"""Many classes from two-class problems: one against the rest ("ovr"), or one against one ("ovo").

With two classes there is one problem, in which the greater label is positive. In one against one the first
class of a pair is positive and a tied vote goes to the first class, as in LIBSVM.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate, Status
from robustsep.data.arrays import LARGEST_VALUE, Array, Matrix
from robustsep.data.dataset import Dataset
from robustsep.results.splitting import rows_of_data

MAX_LISTED = 12


class Part(NamedTuple):
    """One of a model's problems, and which rows of the whole its data holds."""

    name: str
    rows: Array
    data: Dataset


def pairs(count: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(count), 2))


def parts_of(data: Dataset, classes: Array | None, scheme: str, precomputed: bool = False) -> Iterator[Part]:
    """The problems to solve, for data whose y holds each row's place in `classes`."""
    every_row, codes = np.arange(data.n), data.y
    if classes is None or len(classes) == 2 or scheme == "joint":
        yield Part("", every_row, data)
        return
    names = _names(classes)
    if scheme == "ovr":
        for k, name in enumerate(names):
            yield Part(f"{name} against the rest", every_row, data.with_codes(codes == k))
        return
    members = [np.flatnonzero(codes == k) for k in range(len(classes))]
    for i, j in pairs(len(classes)):
        rows = np.sort(np.concatenate([members[i], members[j]]))
        is_first = codes[rows] == i
        if precomputed or data.is_remote:
            pair = rows_of_data(data, rows, rows if precomputed else None).with_target(is_first)
        else:
            pair = data.part(rows, is_first)
        yield Part(f"{names[i]} against {names[j]}", rows, pair)


def _names(classes: Array) -> list[str]:
    """The classes as text, numbered where two parts could otherwise have one name."""
    names = [str(label) for label in classes]
    if len(set(names)) == len(names) and not any("against" in name for name in names):
        return names
    return [f"{name} (class {k})" for k, name in enumerate(names)]


def score_names(classes: Any, scheme: str) -> list[str]:
    """What each of a model's scores is for: a class, or one against one a pair."""
    if scheme != "ovo":
        return [str(label) for label in classes]
    return [f"{classes[i]} against {classes[j]}" for i, j in pairs(len(classes))]


def class_scores(scores: Array, scheme: str, count: int) -> Array:
    """From a column for each problem to a column for each class; for two classes, to one signed score."""
    if count == 2:
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores[:, 0]
    if scheme != "ovo":
        return scores
    votes, confidence = np.zeros((2, count, len(scores)))
    waiting = np.ascontiguousarray(scores.T).clip(-LARGEST_VALUE, LARGEST_VALUE)
    for i in range(count - 1):  # class i against each later one
        own, waiting = waiting[: count - 1 - i], waiting[count - 1 - i :]
        votes[i] += (own > 0).sum(axis=0)
        votes[i + 1 :] += own <= 0
        confidence[i] += own.sum(axis=0)
        confidence[i + 1 :] -= own
    ranking = votes + confidence / (3 * (abs(confidence) + 1))  # too little to outweigh a vote
    ranking[votes.argmax(axis=0), np.arange(len(scores))] = ranking.max(axis=0)
    return ranking.T


def winners(scores: Array) -> Array:
    """Each row's place in the classes, from `class_scores`."""
    return scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)


def packed(coefficients: Matrix, codes: Array, count: int) -> Array:
    """LIBSVM's layout of one-against-one coefficients: each vector keeps one for each class but its own."""
    entries, table = coefficients.tocoo(), np.zeros((len(codes), count - 1))
    first, second = np.triu_indices(count, 1)
    i, j = first[entries.col], second[entries.col]
    table[entries.row, np.where(codes[entries.row] == i, j - 1, i)] = entries.data
    return table


def unpacked(table: Array, codes: Array, count: int) -> Matrix:
    """The reverse of `packed`: a sparse matrix with a column for each pair."""
    layout = table.flatten(), _own_pairs(count)[codes].ravel(), np.arange(len(codes) + 1) * (count - 1)
    coefficients = sp.csr_array(layout, (len(codes), count * (count - 1) // 2))
    coefficients.eliminate_zeros()
    return coefficients


def _own_pairs(count: int) -> Array:
    """For each class, the numbers of the pairs that it is in."""
    table = np.zeros((count, count), int)
    table[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    return (table + table.T)[~np.eye(count, dtype=bool)].reshape(count, count - 1)


@dataclass(frozen=True, eq=False, repr=False)
class Combined(Certificate):
    """Bounds on the sum of several problems' objectives. It is ok only if each of its `parts` is."""

    parts: Mapping[str, Certificate] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        if not self.parts:
            return super().ok
        return not self.faults and all(part.ok for part in self.parts.values())

    @property
    def status(self) -> Status:
        """The sum is infeasible if any part is, and else has no minimiser if any part has none."""
        status = super().status
        is_unattained = any(part.status is Status.NO_MINIMIZER for part in self.parts.values())
        return Status.NO_MINIMIZER if status is Status.OPTIMAL and is_unattained else status


def combined(parts: Mapping[str, Certificate]) -> Certificate:
    first, *others = certificates = list(parts.values())
    if not others:
        return first
    failed = sorted((name for name in parts if not parts[name].ok), key=lambda name: -parts[name].gap)
    faults = [f"{name}: {'; '.join(parts[name].faults) or f'gap {parts[name].gap:.1e}'}" for name in failed]
    if len(faults) > MAX_LISTED:
        faults[MAX_LISTED:] = [f"and {len(faults) - MAX_LISTED:,} more of the problems"]
    lower = _sum([c.lower for c in certificates], -math.inf)
    upper = _sum([c.upper for c in certificates], math.inf)
    return Combined(
        first.formulation,
        lower,
        upper,
        min(max(sum(c.objective for c in certificates), lower), upper),
        first.tol,
        proved=all(c.proved for c in certificates),
        faults=tuple(faults),
        notes=(
            f"The bounds are for the sum of {len(parts):,} problems' objectives.",
            *dict.fromkeys(n for c in certificates for n in c.notes),
        ),
        exact=all(c.exact for c in certificates),
        backward_error=max((c.backward_error for c in certificates if c.backward_error), default=None),
        model_gap=max((c.model_gap for c in certificates if c.model_gap is not None), default=None),
        parts=parts,
    )


def _sum(bounds: list[float], outwards: float) -> Any:
    """The sum, rounded towards `outwards`."""
    if outwards in bounds:
        return outwards
    total = math.fsum(bounds)
    return math.nextafter(total, outwards) if total and math.isfinite(total) else total


def has_probabilities(params: Mapping[str, Any]) -> bool:
    """Whether the problem with these parameters is a logistic model of the classes. Votes are not."""
    return params.get("loss") in ("logistic", "multinomial") and params.get("multi_class") != "ovo"


def log_probabilities(scores: Array, is_joint: bool) -> Array:
    """From the class scores of a logistic model. One against the rest is normalised, as in LIBLINEAR."""
    from scipy.special import log_expit, log_softmax

    if scores.ndim == 1:
        return log_expit(np.column_stack([-scores, scores]))
    return log_softmax(scores if is_joint else log_expit(scores), axis=1)
