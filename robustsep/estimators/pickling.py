"""A pickled estimator holds what predicts, its support vectors once, and the figures of its certificate."""

import pickle
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from robustsep.checker.certificate import Certificate
from robustsep.checker.point import Point
from robustsep.data.arrays import Array, dense
from robustsep.results.fitted import LinearModel
from robustsep.results.schemes import Combined

LEFT_OUT = ("solution_", "solutions_")
LEFT_OUT_OF_PLANES = ("support_", "_multipliers")  # they grow with the rows, and a plane predicts without them
ROUNDING = 1e-13  # of a plane's largest weight


class PlanesOfVectors(NamedTuple):
    """A linear kernel's planes, which are sums of support vectors but for the few that are `kept`."""

    kept: Array
    w: Array
    b: Array


def reduced(state: dict[str, Any]) -> dict[str, Any]:
    """What to pickle of a fitted estimator's attributes."""
    has_vectors = "support_vectors_" in state
    left_out = LEFT_OUT if has_vectors else LEFT_OUT + LEFT_OUT_OF_PLANES
    state = {name: value for name, value in state.items() if name not in left_out}
    state["certificate_"] = zlib.compress(pickle.dumps(_figures(state["certificate_"])))  # its parts are much alike
    model = state["model_"]
    if has_vectors and isinstance(model, LinearModel) and model.w.size > 1000 + _entries(state["support_vectors_"]) / 8:
        differences = abs(_summed_planes(state) - model.w).max(axis=1)
        kept = np.flatnonzero(differences > ROUNDING * abs(model.w).max(axis=1))
        planes = sp.csr_array(model.w[kept]) if sp.issparse(state["support_vectors_"]) else model.w[kept]
        state["model_"] = PlanesOfVectors(kept, planes, model.b)
    return state


def expanded(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of the estimator that `reduced` was made from, as far as they were pickled."""
    state = state | {"certificate_": pickle.loads(zlib.decompress(state["certificate_"]))}
    if isinstance(model := state["model_"], PlanesOfVectors):
        w = _summed_planes(state)
        w[model.kept] = dense(model.w)
        state["model_"] = LinearModel(w, model.b)
    return state


def _figures(certificate: Certificate) -> Certificate:
    """The certificate without the point that it judged."""
    figures = replace(certificate, point=Point(), alpha=None)
    if not isinstance(figures, Combined):
        return figures
    return replace(
        figures, parts={name: replace(_figures(part), conditions=()) for name, part in figures.parts.items()}
    )


def _summed_planes(state: dict[str, Any]) -> Array:
    return np.ascontiguousarray(dense(state["_multipliers"].T @ state["support_vectors_"]))


def _entries(vectors: Any) -> int:
    return vectors.nnz if sp.issparse(vectors) else vectors.size
