"""Values as JSON and a list of arrays, and back. Reading builds only the kinds that it knows by name."""

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array, as_matrix
from robustsep.data.errors import InputError
from robustsep.files.saved.records import RECORDS, attributes, record_name, saved_fields

# Labels that are saved as their text. A datetime is also a date, so it comes first.
TEXTS: dict[type, Callable[[str], Any]] = {
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    Decimal: Decimal,
    Fraction: Fraction,
}


def encoded(value: Any, arrays: list[Array], name: str) -> Any:
    """`value` in JSON's types. Its arrays of numbers or text are appended to `arrays`, and named by place."""

    def each(values: Any) -> list[Any]:
        return [encoded(item, arrays, name) for item in values]

    kind = type(value)
    if isinstance(value, np.generic) and not isinstance(value, float):
        return {"scalar": encoded(np.asarray(value), arrays, name)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return each(value) if isinstance(value, list) else {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if kind.__name__ in ("fmpq", "fmpz"):  # Python limits the length of decimal integers, but not of these
        return {"rational": [hex(int(value.numerator)), hex(int(value.denominator))]}
    if text := next((text for text in TEXTS if isinstance(value, text)), None):
        return {text.__name__: str(value)}
    if record := record_name(value):
        fields = saved_fields(value, RECORDS[record][1])
        return {"record": [record, dict(zip(fields, each(fields.values())))]}
    if sp.issparse(value):
        X = sp.csr_array(value)
        return {"sparse": [list(X.shape), *each((X.data, X.indices, X.indptr))]}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind in "OT":
            return {"objects": [list(array.shape), each(array.flat)]}
        arrays.append(array)
        return {"array": len(arrays) - 1}
    what = "a function, such as a callable kernel" if callable(value) else f"a {kind.__name__}"
    raise InputError(f"This solution cannot be saved: its {name} holds {what}, and a file holds only data.")


def decoded(saved: Any, array_at: Callable[[int], Array]) -> Any:
    """The value that `encoded` wrote. Anything else raises an error."""

    def each(values: Any) -> list[Any]:
        return [decoded(item, array_at) for item in values]

    if not isinstance(saved, dict):
        return each(saved) if isinstance(saved, list) else saved
    ((tag, content),) = saved.items()
    readers: dict[str, Callable[[Any], Any]] = {
        "array": array_at,
        "scalar": lambda array: decoded(array, array_at)[()],
        "float": float,
        "tuple": lambda items: tuple(each(items)),
        "dict": lambda pairs: dict(map(each, pairs)),
        "bytes": bytes.fromhex,
        "rational": _rational,
        "record": lambda parts: _record(parts[0], dict(zip(parts[1], each(parts[1].values())))),
        "sparse": lambda parts: _sparse(parts[0], each(parts[1:])),
        "objects": lambda parts: np.fromiter(each(parts[1]), object).reshape(parts[0]),
    }
    return (readers | {text.__name__: read for text, read in TEXTS.items()})[tag](content)


def _rational(parts: list[str]) -> Any:
    from flint import fmpq

    return fmpq(*(int(part, 16) for part in parts))


def _sparse(shape: list[int], arrays: list[Array]) -> Any:
    X = sp.csr_array(tuple(arrays), tuple(shape))
    X.check_format()
    return as_matrix(X) if X.shape[0] else X


def _record(name: str, fields: dict[str, Any]) -> Any:
    kind, names = RECORDS[name]
    return kind(**attributes(fields, names))
