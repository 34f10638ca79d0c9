"""The first pass over Dask data: it validates and measures each block, and fetches y and the weights."""

import functools
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask
import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, Matrix, as_matrix, check_shape, checksum, laid_out
from robustsep.data.errors import InputError
from robustsep.data.remote import Recipe, RemoteMatrix, is_dask

# By checksum, the blocks that this process has verified and still holds, as it does persisted ones.
_verified: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class Facts(NamedTuple):
    """Of one block. An invalid one has only its number of rows."""

    rows: int
    checksum: int | None = None
    is_sparse: bool = False
    entries: int = 0


def survey(X: Any, names: Sequence[str] | None, *per_row: Any) -> tuple[Any, ...]:
    """X as a RemoteMatrix, then each of `per_row` in memory."""
    check_shape(shape := _shape(source := X))
    X, *vectors = _optimised(X, *per_row)
    parts = _grid(X)
    measuring = [dask.delayed(_facts)(*row) for row in parts]
    facts, *fetched = dask.compute(measuring, *(_vector_parts(v) if is_dask(v) else None for v in vectors))
    starts = np.cumsum([0, *(block.rows for block in facts)])
    check_shape((int(starts[-1]), 1))
    used = [k for k, block in enumerate(facts) if block.rows]
    for k in used:
        if facts[k].checksum is None:  # now that its first row is known, the error can name the place
            dask.delayed(_raise_fault)(names, int(starts[k]), *parts[k]).compute()
    is_sparse = any(facts[k].is_sparse for k in used)
    matrix = RemoteMatrix(
        [Recipe(functools.partial(_block, facts[k].checksum, is_sparse), tuple(parts[k])) for k in used],
        np.r_[starts[used], starts[-1]],
        int(shape[1]),
        is_sparse,
        sum(block.entries for block in facts),
        source,
    )
    return matrix, *(v if got is None else _joined(got) for v, got in zip(per_row, fetched))


def _shape(values: Any) -> tuple[Any, ...]:
    """A frame's length takes a pass to find, so it is NaN, as an array's is when unknown."""
    return values.shape if hasattr(values, "chunks") else (np.nan, *values.shape[1:])


def _optimised(*values: Any) -> list[Any]:
    """Together or not at all. Apart, X and y would each repeat a join or a shuffle, in its own order."""
    lazy = list(filter(is_dask, values))
    if all(hasattr(value, "chunks") for value in lazy):
        optimised = iter(dask.optimize(*lazy))
    else:
        optimised = iter(lazy if len(lazy) > 1 else [lazy[0].optimize()])
    return [next(optimised) if is_dask(value) else value for value in values]


def _grid(values: Any) -> Array:
    """The delayed chunks, with a row for each block of rows."""
    chunks = values.to_delayed(optimize_graph=False)
    grid = np.empty(np.shape(chunks) if isinstance(chunks, np.ndarray) else len(chunks), object)
    for place, chunk in enumerate(chunks.flat if isinstance(chunks, np.ndarray) else chunks):
        grid.flat[place] = chunk
    return grid.reshape(len(grid), -1)


def _vector_parts(values: Any) -> list[Any]:
    if not values.ndim or _shape(values)[1:] not in ((), (1,)):
        raise InputError("y and sample_weight must each have one entry for each row, not a table of them.")
    copied = functools.partial(np.array, subok=True)  # a view would keep its whole block in memory
    return [dask.delayed(copied)(part) for part in _grid(values)[:, 0]]


def _joined(parts: list[Any]) -> Any:
    parts = [part for part in parts if len(part)] or parts
    is_masked = any(map(np.ma.is_masked, parts))
    return np.ma.concatenate(parts) if is_masked else np.concatenate(parts)


def _side_by_side(chunks: Sequence[Any]) -> Any:
    chunks = [chunk.to_scipy_sparse() if hasattr(chunk, "to_scipy_sparse") else chunk for chunk in chunks]
    if len(chunks) == 1:
        return chunks[0]
    if any(map(sp.issparse, chunks)):
        return sp.hstack([sp.csr_array(chunk) for chunk in chunks], "csr")
    return np.ma.hstack(chunks) if any(map(np.ma.is_masked, chunks)) else np.hstack(chunks)


def _facts(*chunks: Any) -> Facts:
    try:
        X = as_matrix(_side_by_side(chunks))
    except InputError:
        return Facts(chunks[0].shape[0])
    if sp.issparse(X):
        return Facts(X.shape[0], checksum(X), True, X.nnz)
    return Facts(len(X), checksum(X), False, X.size)


def _raise_fault(names: Sequence[str] | None, first_row: int, *chunks: Any) -> None:
    as_matrix(_side_by_side(chunks), names, first_row)


def _block(expected: Any, is_sparse: bool, *chunks: Any) -> Matrix:
    """A certificate is put together from several passes, so each must see the rows that were validated."""
    X = laid_out(given := _side_by_side(chunks))
    if _verified.get(expected) is not given and checksum(X) != expected:
        raise InputError(
            "X has changed since it was first read. Its files may have been rewritten, or it is computed "
            "with unseeded random numbers or a shuffle. Write it to Parquet once, and read it from there."
        )
    _verified[expected] = given
    return sp.csr_array(X) if is_sparse else X
