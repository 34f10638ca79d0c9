"""A pickled estimator holds what predicts, its support vectors once, and the figures of its certificate."""

import pickle
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.results.ensembles import KernelEnsemble
from robustsep.results.schemes import Combined

LEFT_OUT = ("solution_", "solutions_")
LEFT_OUT_OF_PLANES = ("support_",)  # it grows with the rows, and a plane predicts without it
ROUNDING = 1e-13  # of a plane's largest weight


class PlanesOfVectors(NamedTuple):
    """A linear kernel's model without its planes, which are sums of support vectors but for a few `corrections`."""

    model: KernelEnsemble
    corrections: Matrix
    is_sparse: bool


def reduced(state: dict[str, Any]) -> dict[str, Any]:
    """What to pickle of a fitted estimator's attributes."""
    has_vectors = "support_vectors_" in state
    left_out = LEFT_OUT if has_vectors else LEFT_OUT + LEFT_OUT_OF_PLANES
    state = {name: value for name, value in state.items() if name not in left_out}
    state["certificate_"] = zlib.compress(pickle.dumps(figures_of(state["certificate_"])))  # its parts are much alike
    model = state["model_"]
    planes = getattr(model, "planes", None)
    if planes is not None and _entries(planes) > 1000 + _entries(model.vectors) / 8:
        differences = sp.csr_array(planes - _summed_planes(model))
        is_kept = _largest(differences) > ROUNDING * _largest(planes)
        corrections = sp.diags_array(is_kept.astype(float)).tocsr() @ differences
        state["model_"] = PlanesOfVectors(replace(model, planes=None), corrections, sp.issparse(planes))
    return state


def expanded(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of the estimator that `reduced` was made from, as far as they were pickled."""
    state = state | {"certificate_": pickle.loads(zlib.decompress(state["certificate_"]))}
    if isinstance(state["model_"], PlanesOfVectors):
        model, corrections, is_sparse = state["model_"]
        planes = _summed_planes(model) + corrections
        state["model_"] = replace(model, planes=sp.csr_array(planes) if is_sparse else dense(planes))
    return state


def figures_of(certificate: Certificate) -> Certificate:
    """The certificate without the point that it judged."""
    figures = replace(certificate, point=Point(), alpha=None)
    if not isinstance(figures, Combined):
        return figures
    return replace(
        figures, parts={name: replace(figures_of(part), conditions=()) for name, part in figures.parts.items()}
    )


def _summed_planes(model: KernelEnsemble) -> Matrix:
    return model.coefficients.T @ model.vectors


def _largest(planes: Matrix) -> Array:
    return dense(abs(planes).max(axis=1)).ravel()


def _entries(vectors: Any) -> int:
    return vectors.nnz if sp.issparse(vectors) else vectors.size
