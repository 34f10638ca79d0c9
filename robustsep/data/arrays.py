"""Turn what callers pass into validated, read-only arrays, copying only where the layout demands it."""

import copy
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from robustsep.data.errors import MAX_FEATURES, InputError, listing, require_memory
from robustsep.data.remote import RemoteMatrix, is_dask, needs_memory

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a float64 array in C order, a scipy.sparse.csr_array, or a RemoteMatrix

LARGEST_VALUE = 1e150  # squares must not overflow
STRETCH = 8192  # entries; OpenBLAS shares a dot product between threads from 10,000 on


def read_only(array: Array) -> Array:
    """A view that cannot be written through. The caller's own array stays writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def is_frame(X: Any) -> bool:
    """Whether X is a data frame of pandas, Polars or Dask, or an Arrow table."""
    return hasattr(type(X), "columns")


def frozen(value: Any) -> Any:
    """An array or a sparse matrix whose entries cannot be edited in place. Anything else as it is."""
    if isinstance(value, np.ndarray):
        return read_only(value) if value.flags.writeable else value
    if sp.issparse(value) and value.data.flags.writeable:
        value = copy.copy(value)
        value.data = read_only(value.data)
    return value


class ReadOnlyArrays:
    """A base for frozen dataclasses, which keeps their arrays frozen too, in copies and pickles as well."""

    def __post_init__(self) -> None:
        fields = vars(self)
        fields.update({name: frozen(value) for name, value in fields.items() if hasattr(value, "shape")})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        ReadOnlyArrays.__post_init__(self)


def checksum(X: Matrix) -> int:
    """A hash of a laid-out matrix as it is stored, at the speed of reading it."""
    import xxhash

    stream = xxhash.xxh3_64(repr(X.shape).encode())
    for part in (X.data, X.indices, X.indptr) if sp.issparse(X) else (X,):
        stream.update(part.data)
    return stream.intdigest()


def may_be_shared(given: Any, X: Matrix) -> bool:
    """Whether the caller could change X, which was laid out from what they gave."""
    if sp.issparse(given):
        return bool(given.format not in ("csc", "coo"))
    return not isinstance(given, np.ndarray) or np.may_share_memory(given, X)


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, if they are text."""
    names = list(getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", ()))
    return tuple(names) if names and all(isinstance(name, str) for name in names) else None


def in_order(X: Matrix, names: Sequence[str] | None, wanted: Sequence[str] | None) -> Matrix:
    """X with its named columns in the wanted order. Without both sets of names, X as it is."""
    if names is None or wanted is None or tuple(names) == tuple(wanted):
        return X
    if sorted(names) != sorted(wanted):
        raise InputError(f"The columns differ from the model's in: {listing(sorted(set(names) ^ set(wanted)))}.")
    place = {name: j for j, name in enumerate(names)}
    return X[:, [place[name] for name in wanted]]


def dense(X: Matrix) -> Array:
    return X.toarray() if sp.issparse(X) else X


def laid_out(X: Any, names: Sequence[str] | None = None, first_row: int = 0) -> Matrix:
    """`X` as a float64 matrix, dense in C order or CSR. Messages count its rows from `first_row`."""
    if np.ma.is_masked(X):
        raise InputError(f"X has a masked value in row {first_row + np.argwhere(X.mask)[0][0]}.")
    if hasattr(X, "sparse") and hasattr(X, "columns"):
        X = X.sparse.to_coo() if all(kind.fill_value == 0 for kind in X.dtypes) else X.sparse.to_dense()
    return _as_csr(X) if sp.issparse(X) else _as_dense(X, names, first_row)


def as_matrix(X: Any, names: Sequence[str] | None = None, first_row: int = 0) -> Matrix:
    """`X` laid out and found to be finite. Rows that Dask holds stay where they are."""
    if isinstance(X, RemoteMatrix):
        return X
    if is_dask(X):
        raise needs_memory("This")
    X = laid_out(X, names, first_row)
    values = X.data if sp.issparse(X) else X.reshape(-1)
    if _sum_of_squares(values) <= LARGEST_VALUE**2:
        return X
    bad = np.flatnonzero(~(np.abs(values) <= LARGEST_VALUE))
    if not len(bad):
        return X
    if sp.issparse(X):
        row, column = np.searchsorted(X.indptr, bad[0], side="right") - 1, X.indices[bad[0]]
    else:
        row, column = divmod(bad[0], X.shape[1])
    raise InputError(f"X has {_fault(values[bad[0]])} in {_cell(first_row + row, column, names)}.")


def _sum_of_squares(values: Array) -> float:
    """Add up in stretches so short that BLAS wakes none of its threads, which would spin for long afterwards."""
    whole = len(values) - len(values) % STRETCH
    stretches, rest = values[:whole].reshape(-1, STRETCH), values[whole:]
    with np.errstate(all="ignore"):
        return float(np.vecdot(stretches, stretches).sum() + rest @ rest)


def as_numbers(values: Any, name: str) -> Array:
    """`values` as finite float64 numbers."""
    if is_dask(values) and values.ndim == 2 and values.shape[1] > 1:
        raise needs_memory(f"A value of {name} for every cell")
    try:
        if np.iscomplexobj(values):
            raise TypeError("complex numbers are not supported")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    is_good = np.abs(np.atleast_1d(array)) <= LARGEST_VALUE
    if not is_good.all():
        bad = np.argwhere(~is_good)
        where = f" in row {bad[0][0]}" if array.ndim else ""
        raise InputError(f"{name} has {_fault(np.atleast_1d(array)[tuple(bad[0])])}{where}.")
    return array


def check_shape(shape: tuple[int, ...]) -> None:
    if shape[:1] == (0,):
        raise InputError("X has no rows.")
    if len(shape) != 2:
        hint = " For a single feature use X.reshape(-1, 1)." if len(shape) == 1 else ""
        raise InputError(f"X must be a table of rows by features, but its shape is {shape}.{hint}")
    if not 0 < shape[1] <= MAX_FEATURES:
        raise InputError(f"X has {shape[1]:,} columns; it needs between 1 and {MAX_FEATURES:,}.")


def _as_dense(X: Any, names: Sequence[str] | None, first_row: int) -> Array:
    try:
        array = np.asarray(X)
    except ValueError:
        row = next((i for i, values in enumerate(X) if np.shape(values) != np.shape(X[0])), 0)
        raise InputError(f"The rows of X differ in length, first at row {row}.") from None
    check_shape(array.shape)
    if array.dtype.kind in "cmM":
        raise InputError(f"X must hold real numbers, not {array.dtype}.")
    if array.dtype != np.float64 or not array.flags.c_contiguous:
        require_memory(8 * array.size, "X as a dense float64 matrix", "Pass a sparse matrix or a Dask array.")
    try:
        return read_only(np.ascontiguousarray(array, dtype=float))
    except (TypeError, ValueError):
        (row, column), value = next(cell for cell in np.ndenumerate(array) if not _is_number(cell[1]))
        place = _cell(first_row + row, column, names)
        raise InputError(f"X has '{value}', which is not a number, in {place}.") from None


def _as_csr(X: Any) -> Matrix:
    check_shape(X.shape)
    if X.dtype.kind == "c":
        raise InputError(f"X must hold real numbers, not {X.dtype}.")
    X = sp.csr_array(X, dtype=float)
    # Compiled loops trust the indices. As unsigned numbers, negative ones are large too.
    if X.nnz and X.indices.view(f"u{X.indices.itemsize}").max() >= X.shape[1]:
        raise InputError(f"The sparse X has a column index outside its {X.shape[1]} columns.")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    X.data, X.indices, X.indptr = (read_only(np.ascontiguousarray(a)) for a in (X.data, X.indices, X.indptr))
    return X


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _fault(value: float) -> str:
    if np.isnan(value):
        return "a missing value (NaN)"
    return "an infinite value" if np.isinf(value) else f"{value:g}, beyond the limit of {LARGEST_VALUE:g},"


def _cell(row: Any, column: Any, names: Sequence[str] | None) -> str:
    name = f" ({names[column]!r})" if names is not None and column < len(names) else ""
    return f"row {row}, column {column}{name}"
