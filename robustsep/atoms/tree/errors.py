"""The two ways in which a tree gives no proof: at one point, or at all."""

from robustsep.data.arrays import Array


class Outside(ArithmeticError):
    """A point could not be shown to lie in a function's domain."""


class Unsupported(Exception):
    """No rule is known for some part of a problem. The message names it."""


def require(holds: Array) -> None:
    if not holds.all():
        raise Outside
