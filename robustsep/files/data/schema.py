"""How a file became a Dataset, in a form that is saved with a model so that new data is read the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import numpy as np

from robustsep.atoms.sets.box import box
from robustsep.data.arrays import Array, Matrix, dense
from robustsep.data.errors import InputError, require_memory

SAVED_IF_SET = ("half_range", "kernel_columns")  # so that a schema without them is saved as it always was


@dataclass(frozen=True)
class Feature:
    """A column of a table. Numbers enter X as `(x - center) / scale`, and text as one column per category."""

    name: str
    categories: tuple[str, ...] | None = None
    fill: float | str | None = None
    center: float = 0.0
    scale: float = 1.0
    spread: float = 0.0  # the standard deviation of the training rows, in the file's units
    error_columns: tuple[str, ...] = ()  # none, or (below, above): the same name twice for a symmetric bar
    error_fills: tuple[float, ...] = ()
    half_range: float | None = None  # with intervals or error bars: a missing number is within this of `fill`

    @property
    def coded_names(self) -> tuple[str, ...]:
        """The names of its columns in X."""
        if self.categories is None:
            return (self.name,)
        return tuple(f"{self.name}={category}" for category in self.categories)


@dataclass(frozen=True, eq=False)
class ErrorBars:
    """The error bars that a table gave for some `columns` of X, in the units of X."""

    columns: Array
    below: Array
    above: Array
    values: Array  # those columns of X, to tell whether a Dataset still has the same rows
    is_interval: Array  # the cells that are missing, whose bars reach over their column's range
    is_measured: bool  # whether the table gave any bars, besides those

    def take(self, rows: Any) -> "ErrorBars":
        by_row = {name: getattr(self, name)[rows] for name in ("below", "above", "values", "is_interval")}
        return replace(self, **by_row)

    def keywords(self, X: Matrix) -> dict[str, Array]:
        """`rho`, or `rho_below` and `rho_above`, with an entry for each cell of X."""
        below, above = self._for_every_cell(X, 0.0, 0.0, np.ones_like(self.is_interval))
        return {"rho": above} if np.array_equal(below, above) else {"rho_below": below, "rho_above": above}

    def with_intervals(self, X: Matrix, params: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters with each missing cell's interval in place of the error bar that they give it."""
        if params.get("uncertainty", "box") not in ("box", None):
            raise InputError(
                f"The intervals of missing cells are boxes, so uncertainty={params['uncertainty']!r} cannot hold "
                "them. Use boxes, or load the data with missing='mean' (--missing mean)."
            )
        stated: Any = box(X.shape, **{name: params.get(name) for name in ("rho", "rho_below", "rho_above")})
        below, above = self._for_every_cell(X, stated.below, stated.above, self.is_interval)
        if np.array_equal(below, above):
            return {**params, "rho": above, "rho_below": None, "rho_above": None}
        return {**params, "rho": None, "rho_below": below, "rho_above": above}

    def _for_every_cell(self, X: Matrix, below: Any, above: Any, is_own: Array) -> Array:
        """Two tables like X, of the bars given, but of our own in the cells `is_own`."""
        if not np.array_equal(dense(X[:, self.columns]), self.values):
            raise InputError("The error bars belong to other rows. Pick rows with data.take, which keeps them.")
        require_memory(16 * X.shape[0] * X.shape[1], "An error bar for every cell")
        tables = np.empty((2, *X.shape))
        for table, given, own in zip(tables, (below, above), (self.below, self.above)):
            table[:] = given
            table[:, self.columns] = np.where(is_own, own, table[:, self.columns])
        return tables


@dataclass(frozen=True, eq=False)
class Readings:
    """Each feature's cells in the file's units, with their gaps, and its error bars below and above."""

    values: dict[str, Any]
    bars: dict[str, Array]  # of the shape (2, n)

    def take(self, rows: Any) -> "Readings":
        rows = np.arange(len(next(iter(self.values.values()))))[rows]
        values = {name: column[rows] for name, column in self.values.items()}
        return Readings(values, {name: sides[:, rows] for name, sides in self.bars.items()})


def _per_read(default: Any) -> Any:
    return field(default=default, compare=False, repr=False)


@dataclass(frozen=True)
class Schema:
    """What `load` decided. A table has `features`; a sparse file has `n_features` instead."""

    columns: tuple[str, ...] = ()  # every column of the table, in order
    named: bool = False  # whether the file gave those names
    features: tuple[Feature, ...] = ()
    n_features: int | None = None
    zero_based: bool | None = None
    kernel_columns: tuple[int, ...] | None = None  # of a precomputed kernel: its training rows' serial numbers
    scales: tuple[float, ...] | None = None  # what each column of a sparse file is divided by
    label: str | None = None
    label_texts: tuple[str, ...] | None = None  # None where the labels are numbers
    class_names: tuple[str, ...] = ()  # what a built-in set's labels 0, 1, ... stand for
    classes: tuple[Any, ...] | None = None
    weight: str | None = None
    missing: str = "error"
    standardize: bool = False
    layout: tuple[tuple[str, Any], ...] = ()  # the options that said how the file is laid out
    dropped_rows: tuple[tuple[int, int], ...] = ()  # each row's number and a checksum of its cells

    # Facts about one reading, which are neither saved nor compared.
    source: str = _per_read("")
    notes: tuple[str, ...] = _per_read(())
    rows: Any = _per_read(None)  # the place in the file of each row that was kept, from 1
    row_unit: str = _per_read("row")  # what `rows` counts: "line" or "row"
    error_bars: ErrorBars | None = _per_read(None)
    identifiers: dict[str, Array] | None = _per_read(None)  # of new data: the column that names its rows
    readings: Readings | None = _per_read(None)  # kept where X depends on the rows that were read together
    unseen_squares: Array | None = _per_read(None)  # each row's sum of squares beyond the model's last feature

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of the columns of X."""
        return tuple(name for feature in self.features for name in feature.coded_names) or None

    def scaling(self) -> tuple[Array, Array]:
        """The centre and the scale of each column of X."""
        if not self.features:
            width = self.n_features or 0
            return np.zeros(width), np.ones(width) if self.scales is None else np.array(self.scales)
        widths = [len(feature.coded_names) for feature in self.features]
        center = np.repeat([feature.center for feature in self.features], widths)
        return center, np.repeat([feature.scale for feature in self.features], widths)

    def with_moments(self, means: Array, spreads: Array) -> "Schema":
        """The schema of numeric features, standardised by these means and standard deviations."""
        features = tuple(
            replace(feature, fill=mean, center=mean, scale=spread or 1.0, spread=spread)
            for feature, mean, spread in zip(self.features, means.tolist(), spreads.tolist())
        )
        return replace(self, features=features)

    def without_intervals(self) -> "Schema":
        """For rows whose intervals have been put among a problem's parameters."""
        return replace(self, error_bars=None)

    def without_rows(self) -> "Schema":
        """Without the facts about each row that was read."""
        return replace(self, rows=None, error_bars=None, identifiers=None, readings=None, unseen_squares=None)

    def of_rows(self, rows: Any, n: int) -> "Schema":
        """For these rows out of n. Their places in the file and their error bars go with them."""
        if self.rows is None or len(self.rows) != n:
            return self.without_rows()
        identifiers = {name: texts[rows] for name, texts in (self.identifiers or {}).items()}
        bars = self.error_bars and self.error_bars.take(rows)
        readings = self.readings and self.readings.take(rows)
        unseen = None if self.unseen_squares is None else self.unseen_squares[rows]
        taken = replace(self, rows=self.rows[rows], error_bars=bars, identifiers=identifiers, readings=readings)
        return replace(taken, unseen_squares=unseen)

    def require_same_units(self, other: "Schema | None") -> None:
        """Refuse data that `load` standardised otherwise than the training data, which is this schema's."""
        if other is not None and self._scaling() != other._scaling():
            raise InputError(
                "The data is not standardised as the model's training data was. "
                "Read it with load(path, schema=model.schema)."
            )

    def _scaling(self) -> list[tuple[float, float]]:
        """Sorted, since the columns may come in any order."""
        pairs = [(f.center, f.scale) for f in self.features] or [(0.0, scale) for scale in self.scales or ()]
        return sorted(pair for pair in pairs if pair != (0, 1))

    def to_dict(self) -> dict[str, Any]:
        """The saved part, as JSON's types."""
        return _thawed(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        """The schema that `to_dict` wrote."""
        try:
            values = _frozen(saved)
            values["features"] = tuple(Feature(**feature) for feature in values.get("features", ()))
            schema = cls(**values)
        except (TypeError, AttributeError) as error:
            raise InputError(f"The saved description of the data is damaged: {error}.") from None
        if not schema.features and not isinstance(schema.n_features, int):
            raise InputError("The saved description of the data is damaged: it has no features.")
        return schema


def named_classes(solution: Any) -> Any:
    """A solution's classes, by their names where a built-in set gave them some."""
    names = dict(enumerate(getattr(solution.schema, "class_names", ())))
    if not names or solution.classes is None:
        return solution.classes
    return np.array([names.get(label, label) for label in solution.classes.tolist()], object)


def _thawed(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        saved = {item.name: getattr(value, item.name) for item in fields(value) if item.compare}
        return {name: _thawed(item) for name, item in saved.items() if item is not None or name not in SAVED_IF_SET}
    return [_thawed(item) for item in value] if isinstance(value, tuple) else value


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(_frozen(item) for item in value) if isinstance(value, list) else value
