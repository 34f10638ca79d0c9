"""Whether the processor follows IEEE 754, as every bound assumes.

A library that was built with -ffast-math makes it flush subnormal numbers to zero, for the whole process.
"""

import struct
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Matrix
from robustsep.data.errors import InputError
from robustsep.operators.rows import rows_of

FLUSHES = "The processor flushes subnormal numbers to zero, as a library built with -ffast-math makes it do."
MISROUNDS = "The processor does not round to the nearest float."

# Read at run time, so that Python cannot work out the answers when it compiles this file.
_PROBES = {"least normal": 2.0**-1022, "least": struct.unpack("d", struct.pack("q", 1))[0], "one": 1.0}


def departures() -> tuple[str, ...]:
    """Say how this thread's arithmetic departs from IEEE 754. The bits are compared, since == may flush too."""
    results = (_PROBES["least normal"] / 2, _PROBES["least"] * 2.0**60)
    one = _PROBES["one"]
    found = [FLUSHES] if 0 in struct.unpack("2q", struct.pack("2d", *results)) else []
    if one + 2.0**-54 != one or one + 3 * 2.0**-54 == one:
        found.append(MISROUNDS)
    return tuple(found)


def require_readable(X: Matrix, name: str = "X") -> None:
    """Refuse data that holds subnormal numbers, if the processor would take them for zeros."""
    if FLUSHES in departures() and rows_of(X).sum(_count_subnormal):
        raise InputError(
            f"{name} holds numbers below 2.2e-308, which cannot be told from 0 here. {FLUSHES} "
            "Scale them up in a process without that library."
        )


def _count_subnormal(block: Matrix) -> Any:
    sizes = np.ascontiguousarray(block.data if sp.issparse(block) else block).view(np.int64) & (2**63 - 1)
    return np.count_nonzero((sizes > 0) & (sizes < 2**52))
