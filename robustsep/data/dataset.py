"""The one data container that every formulation shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import (
    Array,
    Matrix,
    as_matrix,
    as_numbers,
    checksum,
    column_names,
    frozen,
    is_frame,
    may_be_shared,
    read_only,
)
from robustsep.data.errors import InputError, require_memory, unknown
from robustsep.data.remote import RemoteMatrix, is_dask


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Dataset:
    """Rows `X`, a target `y` of any type (or none), and a weight for each row. Immutable and validated.

    A float64 array in C order, or a CSR matrix with sorted indices, is shared with the caller and not copied.
    A checksum shows if the caller changes it afterwards.
    The rows of a Dask array or frame stay where they are; only `y` and the weights are fetched.
    `schema` records how a file was read, so that new data can be read the same way.
    """

    X: Matrix
    y: Any
    sample_weight: Array
    feature_names: tuple[str, ...] | None
    schema: Any
    from_frame: bool = False  # then X is raw data to a model that has a schema
    _checksum: int | None = None

    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        feature_names: Sequence[str] | None = None,
        *,
        schema: Any = None,
    ) -> None:
        self._fill(X, y, sample_weight, feature_names, schema)
        if not self.is_remote and may_be_shared(X, self.X):  # Dask's blocks have checksums of their own
            vars(self).update(_checksum=checksum(self.X))

    @classmethod
    def unwatched(
        cls, X: Any, y: Any = None, sample_weight: Any = None, feature_names: Any = None, *, schema: Any = None
    ) -> "Dataset":
        """A data set without the cost of a checksum, for an X that nobody can change while it is in use."""
        data = cls.__new__(cls)
        data._fill(X, y, sample_weight, feature_names, schema)
        return data

    def require_unchanged(self) -> None:
        """Refuse an X that was written to after it was validated."""
        if self._checksum is not None and checksum(self.X) != self._checksum:
            raise InputError(
                "X has been changed since this Dataset was made from it, and the Dataset shares its memory. "
                "Undo the change, or make a new Dataset. To keep the two apart, use Dataset(X.copy(), y)."
            )

    def _fill(self, X: Any, y: Any, sample_weight: Any, feature_names: Any, schema: Any) -> None:
        names = column_names(X) if feature_names is None else tuple(map(str, feature_names))
        vars(self).update(from_frame=is_frame(X))
        if is_dask(X):
            from robustsep.data.survey import survey

            X, y, sample_weight = survey(X, names, y, sample_weight)
        X = as_matrix(X, names)
        n, p = X.shape
        if names is not None and len(names) != p:
            raise InputError(f"feature_names has {len(names)} names, but X has {p} columns.")
        y = None if y is None else _labels(y, n)
        vars(self).update(X=X, y=y, sample_weight=_weights(sample_weight, n), feature_names=names, schema=schema)

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.X.shape[0]

    @property
    def p(self) -> int:
        """The number of features."""
        return self.X.shape[1]

    @property
    def is_sparse(self) -> bool:
        return self.X.is_sparse if self.is_remote else sp.issparse(self.X)

    @property
    def is_remote(self) -> bool:
        """Whether Dask holds the rows."""
        return isinstance(self.X, RemoteMatrix)

    def error_bars(self) -> dict[str, Array]:
        """`rho`, or `rho_below` and `rho_above`, from the error columns of the file. Empty if it had none."""
        bars = getattr(self.schema, "error_bars", None)
        return {} if bars is None else bars.keywords(self.X)

    def source_columns(self) -> Array:
        """Number each feature by the table's column that it came from. A category's one-hot features share one."""
        widths = [len(feature.coded_names) for feature in getattr(self.schema, "features", ())]
        return np.repeat(np.arange(len(widths)), widths) if sum(widths) == self.p else np.arange(self.p)

    @property
    def has_intervals(self) -> bool:
        """Whether some cells are missing, and stand for their column's whole range."""
        bars = getattr(self.schema, "error_bars", None)
        return bars is not None and bool(bars.is_interval.any())

    def with_intervals(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Parameters that state error bars, with the missing cells' intervals among them."""
        return self.schema.error_bars.with_intervals(self.X, params) if self.has_intervals else dict(params)

    def without_intervals(self) -> "Dataset":
        """The same rows, for a problem whose parameters hold the intervals."""
        return self._replace(schema=self.schema.without_intervals()) if self.has_intervals else self

    def in_memory(self) -> "Dataset":
        """The same data, with any rows that Dask holds fetched."""
        if not self.is_remote:
            return self
        require_memory(24 * self.X.nnz, "This data in memory", "Pick fewer rows with data.take.")
        blocks = list(self.X.pieces())
        return self._replace(X=as_matrix(sp.vstack(blocks) if self.is_sparse else np.vstack(blocks)))

    def take(self, rows: Any) -> "Dataset":
        """The data set of these rows, given as indices or as a mask."""
        y = None if self.y is None else self.y[rows]
        schema = self.schema and self.schema.of_rows(rows, self.n)
        make = Dataset if isinstance(rows, slice) else Dataset.unwatched  # only a slice shares memory
        taken = make(self.X[rows], y, self.sample_weight[rows], self.feature_names, schema=schema)
        return taken._replace(from_frame=self.from_frame)

    def part(self, rows: Array, y: Array) -> "Dataset":
        """These rows with a target of our own making. Some must have positive weight: nothing is validated again."""
        schema = self.schema and self.schema.of_rows(rows, self.n)
        weights = read_only(self.sample_weight[rows])
        X = self.X[rows] if self.is_sparse else self.X.take(rows, axis=0)
        return self._replace(X=frozen(X), y=read_only(y), sample_weight=weights, schema=schema)

    def select(self, *classes: Any) -> "Dataset":
        """The rows whose label is one of `classes`. Those of a built-in set may be given by name."""
        if self.y is None:
            raise InputError("The data has no labels to select classes from.")
        self.require_unchanged()
        keep, names = np.zeros(self.n, bool), getattr(self.schema, "class_names", ())
        for label in classes:
            members = self.y == (names.index(label) if label in names else label)
            if not members.any():
                raise unknown("class", label, dict.fromkeys([*names, *self.y.tolist()]))
            keep |= members
        return self.take(np.flatnonzero(keep))

    def with_target(self, y: Any) -> "Dataset":
        """The same rows with another target. X is not validated again."""
        return self._replace(y=_labels(y, self.n))

    def with_codes(self, y: Array) -> "Dataset":
        """The same rows with a target of our own making. Nothing is validated again."""
        return self._replace(y=read_only(y))

    def with_weights(self, sample_weight: Any) -> "Dataset":
        """The same rows with other weights. X is not validated again."""
        return self._replace(sample_weight=_weights(sample_weight, self.n))

    def without_checksum(self) -> "Dataset":
        """The same data, for a job that has checked it for changes once and poses many problems on it."""
        return self._replace(_checksum=None)

    def _replace(self, **fields: Any) -> "Dataset":
        other = object.__new__(type(self))
        vars(other).update(vars(self), **fields)
        if "X" in fields:  # such a matrix is our own
            vars(other).update(_checksum=None)
        return other

    def __repr__(self) -> str:
        layout = f"sparse, {self.X.nnz:,} non-zeros" if self.is_sparse else "dense"
        layout += ", held by Dask" * self.is_remote
        return f"Dataset({self.n:,} rows x {self.p:,} features, {layout}{', no target' * (self.y is None)})"


def as_rows(X: Any, names: Sequence[str] | None = None) -> Matrix:
    """`X` as a validated matrix. The rows of a Dask array or frame stay where they are."""
    return Dataset(X, feature_names=names).X if is_dask(X) else as_matrix(X, names)


def _one_per_row(values: Array, n: int, name: str) -> Array:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"{name} must have one entry for each row, but its shape is {values.shape}.")
    if len(values) != n:
        raise InputError(f"X has {n} rows, but {name} has {len(values)} entries.")
    return read_only(values.copy())


def _labels(y: Any, n: int) -> Array:
    if np.ma.is_masked(y):
        raise InputError(f"y has a masked value in row {np.argwhere(y.mask)[0][0]}.")
    try:
        labels = np.asarray(y)
    except ValueError:
        raise InputError("y must have one label for each row.") from None
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and not all(isinstance(t, str) for t in y):
        labels = np.asarray(y, dtype=object)  # NumPy would merge 1 with "1", and read NaN as "nan"
    labels = _one_per_row(labels, n, "y")
    if labels.dtype.kind in "fcmM":
        missing = ~np.isfinite(labels)
    elif labels.dtype.kind == "O":
        missing = np.fromiter(map(_is_missing, labels), bool, n)
    else:
        return labels
    if missing.any():
        row = int(missing.argmax())
        raise InputError(f"y has a missing or infinite label ({labels[row]}) in row {row}.")
    return labels


def _is_missing(label: Any) -> bool:
    return label is None or not isinstance(same := label == label, bool | np.bool_) or not same


def _weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None:
        return read_only(np.ones(n))
    weights = _one_per_row(as_numbers(sample_weight, "sample_weight"), n, "sample_weight")
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise InputError(f"sample_weight is negative ({weights[row]:g}) in row {row}.")
    if weights.max() == 0:
        raise InputError("sample_weight is zero in every row.")
    return weights
