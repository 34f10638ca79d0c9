"""The one error that bad input raises, and the checks that several modules share."""

import difflib
import math
import numbers
from collections.abc import Iterable
from typing import Any

MAX_FEATURES = 100_000_000


class InputError(ValueError):
    """The data, a name or a parameter cannot be used. The message names the cause."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest one."""
    choices = [str(choice) for choice in known]
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {listing(choices, 20) or 'none'}.")


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
    finite: bool = True,
) -> float:
    """`value` as a float, if it is a number within the limits given."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
        raise InputError(f"{name} must be a number, not {value!r}.")
    value = float(value)
    if above is not None and value <= above:
        raise InputError(f"{name} must be greater than {above:g}, not {value:g}.")
    if least is not None and value < least:
        raise InputError(f"{name} must be at least {least:g}, not {value:g}.")
    if most is not None and value > most:
        raise InputError(f"{name} must be at most {most:g}, not {value:g}.")
    if finite and math.isinf(value):
        raise InputError(f"{name} must be finite.")
    return value


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. The text "false" would otherwise count as true."""
    if isinstance(value, str) or getattr(value, "ndim", 0) > 0 or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def fits_in_memory(size: float) -> bool:
    """Whether this process may use so many bytes."""
    if size < 2**28:
        return True
    from robustsep.data.memory import memory_limit

    return bool(size <= 0.8 * memory_limit().size)


def require_memory(size: float, what: str, advice: str = "") -> None:
    """Refuse at once what would take more bytes than this process may use."""
    if not fits_in_memory(size):
        from robustsep.data.memory import memory_limit

        limit = memory_limit()
        need = f"{what} needs about {size / 2**30:,.1f} GiB, and {limit.phrase} {limit.size / 2**30:.1f} GiB."
        raise InputError(f"{need} {advice}".strip())
