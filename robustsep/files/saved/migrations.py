"""Bring the fields of an older file up to the current version of the format."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _from_version_1(fields: Fields) -> Fields:
    """Version 1 has no hash of how the data was read. It holds error bars in full, which needs no change."""
    return fields | {"fingerprint": fields["fingerprint"] and fields["fingerprint"] | {"reading": None}}


STEPS: list[Callable[[Fields], Fields]] = [_from_version_1]
VERSION = len(STEPS) + 1


def migrated(fields: Fields, version: int) -> Fields:
    """The fields of a file of this version, as the current version would hold them."""
    for step in STEPS[version - 1 :]:
        fields = step(fields)
    return fields
