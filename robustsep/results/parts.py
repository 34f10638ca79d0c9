"""The parts of a solution. It keeps their models as one, and makes each part's own when that is asked for."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from robustsep.checker.certificate import Certificate
from robustsep.data.arrays import Array, ReadOnlyArrays
from robustsep.data.tasks import Task
from robustsep.results.ensembles import output_of
from robustsep.results.history import Step
from robustsep.results.splitting import is_precomputed

Whole = TypeVar("Whole")


@dataclass(frozen=True, eq=False)
class PartAnswer(ReadOnlyArrays):
    """What a part's solution has of its own, besides its certificate and its column of the whole model."""

    params: dict[str, Any]
    alpha: Any
    solver: str
    method: str
    radius: float | None
    witness: Any
    notes: tuple[str, ...]
    history: tuple[Step, ...]
    model: Any = None  # only where some other part has none, so that there is no whole model
    vector_rows: Array | None = None  # which of the part's rows are a kernel model's support vectors
    variables: dict[str, Any] = field(default_factory=dict)  # these two are of a part with further constraints
    multipliers: dict[str, Any] = field(default_factory=dict)


class Parts(Sequence[Whole], Generic[Whole]):
    """The solution of each two-class problem, without its data. Its classes are False and True."""

    def __init__(self, whole: Any) -> None:
        self._whole = whole
        self.names: tuple[str, ...] = tuple(getattr(self._whole.certificate, "parts", ()))

    def __len__(self) -> int:
        return len(self._whole.part_answers)

    def __getitem__(self, key: Any) -> Any:
        """A part by its place or its name, or a list of them for a slice."""
        if isinstance(key, slice):
            return [self[place] for place in range(len(self))[key]]
        if isinstance(key, str) and key not in self.names:
            raise KeyError(key)
        place = self.names.index(key) if isinstance(key, str) else range(len(self))[key]
        whole = self._whole
        own = dict(vars(whole.part_answers[place]))
        vector_rows = own.pop("vector_rows")
        if whole.model is not None:
            own["model"] = output_of(whole.model, place, vector_rows)
        if is_precomputed(whole.params) and whole.model is not None:  # its columns are the part's own rows
            own["model"] = replace(own["model"], support_vectors=np.empty((0, len(own["alpha"]))))
        certificate = whole.certificate.parts[self.names[place]]
        if certificate.point.w is None and own["model"] is not None:  # see `without_plane`
            certificate = replace(certificate, point=replace(certificate.point, w=own["model"].w))
        return replace(
            whole,
            **own,
            task=Task.TWO_CLASSES,
            status=certificate.status,
            certificate=certificate,
            classes=np.array([False, True]),
            schema=whole.schema and replace(whole.schema, class_names=()),
            part_answers=(),
            data=None,
            fingerprint=None,
        )

    def __repr__(self) -> str:
        return f"Parts({', '.join(self.names[:3])}{', ...' if len(self) > 3 else ''})"


def without_plane(certificate: Certificate, model: Any) -> Certificate:
    """The certificate without its copy of the model's plane, which may be very wide. `Parts` puts that back."""
    point = certificate.point
    if point.is_exact or not hasattr(model, "w") or not np.array_equal(point.w, model.w):
        return certificate
    return replace(certificate, point=replace(point, w=None))


def multipliers_by_class(alphas: Sequence[Array | None], rows: Sequence[Array], codes: Array, scheme: str) -> Array:
    """Lay the parts' multipliers out as rows by classes.

    Entry (i, k) is row i's multiplier in the problem of class k against the rest, or of k against the row's own class.
    """
    count = int(codes.max()) + 1
    table = np.zeros((len(codes), count))
    pairs = list(itertools.combinations(range(count), 2)) if scheme == "ovo" else []
    for place, (alpha, own) in enumerate(zip(alphas, rows)):
        if alpha is not None:
            columns = place if scheme == "ovr" else sum(pairs[place]) - codes[own]
            table[own, columns] = alpha
    return table
