"""Hashes by which a saved solution knows its data again."""

import hashlib
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.tasks import Task
from robustsep.files.saved.schemas import reading_hash
from robustsep.operators.rows import rows_of
from robustsep.results.withheld import hash_of

HASHED_ENTRIES = 2**20


def shape_fingerprint(data: Dataset) -> dict[str, Any]:
    """A fingerprint without hashes, for a fit that neither keeps its data nor should pay for reading it again."""
    return {"shape": [data.n, data.p], "reading": reading_hash(data.schema, data.feature_names)}


def fingerprint(data: Dataset, task: Task) -> dict[str, Any]:
    """The data's shape, and hashes of its non-zero entries, its encoded target, its weights and its schema."""
    data.require_unchanged()
    rows, streams = rows_of(data.X), [hashlib.sha256() for _ in range(2)]
    step = max(1, HASHED_ENTRIES * data.n // max(rows.entries, 1))
    start = 0
    for block in rows.pieces(step):
        if sp.issparse(block):
            places = np.repeat(np.arange(block.shape[0]) * data.p, np.diff(block.indptr)) + block.indices
            places, values = places[block.data != 0], block.data[block.data != 0]
        else:
            places = np.flatnonzero(block != 0)
            values = block.ravel()[places]
        streams[0].update((places + start * data.p).astype("<i8", copy=False))
        streams[1].update(values.astype("<f8", copy=False))
        start += block.shape[0]
    y = _target(data, task)
    return {
        "shape": [data.n, data.p],
        "X": hashlib.sha256(b"".join(stream.digest() for stream in streams)).hexdigest(),
        "y": None if y is None else hash_of(y),
        "sample_weight": hash_of(data.sample_weight),
        "reading": reading_hash(data.schema, data.feature_names),
    }


def _target(data: Dataset, task: Task) -> Array | None:
    y = None if data.y is None else data.y[data.sample_weight > 0]
    if task is not Task.TWO_CLASSES:
        return task.encoded(y)[0]
    codes = Task.MANY_CLASSES.encoded(y)[0]  # a class weight of 0 may have left two classes out of more
    assert codes is not None
    return 2.0 * codes - 1
