"""A model predicts through its schema and its feature names, so those are checked as its weights are."""

import hashlib
import json
import math
from collections.abc import Iterator
from typing import Any

from robustsep.data.dataset import Dataset
from robustsep.results.solution import BaseSolution

# Saved names, which are part of the format.
CODING = ("name", "categories", "fill", "center", "scale", "spread")
HASHED_OF_FEATURES = (*CODING, "error_columns", "error_fills")
HASHED = ("columns", "named", "n_features", "zero_based", "scales", "label", "label_texts", "class_names", "missing")


def reading_hash(schema: Any, feature_names: tuple[str, ...] | None) -> str:
    """The SHA-256 of what turns a file or a frame into X, and a class into its name."""
    parts: list[Any] = [feature_names]
    if schema is not None:
        saved = schema.to_dict()
        parts.append([saved[name] for name in HASHED])
        parts.append([[feature[name] for name in HASHED_OF_FEATURES] for feature in saved["features"]])
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def reading_faults(solution: BaseSolution, data: Dataset) -> Iterator[str]:
    """How the solution would read new data otherwise than it read its own, or than `data` was read."""
    if solution.feature_names and data.feature_names and tuple(solution.feature_names) != data.feature_names:
        yield "the saved feature names are not the data's"
    if solution.schema is not None and data.schema is not None:
        for difference in _differences(solution.schema.to_dict(), data.schema.to_dict()):
            yield f"the saved schema is not the data's, in {difference}"
    expected = (solution.fingerprint or {}).get("reading")
    if solution.data is not None:
        expected = reading_hash(solution.data.schema, solution.data.feature_names)
    if expected and expected != reading_hash(solution.schema, solution.feature_names):
        yield "the saved schema or feature names are not those of the data that was solved"


def _differences(saved: dict[str, Any], found: dict[str, Any]) -> Iterator[str]:
    """The same rows may come from another kind of file, so only what both schemas state is compared."""
    for name in ("class_names", "label_texts", "zero_based"):
        is_stated = saved[name] not in (None, []) and found[name] not in (None, [])
        if is_stated and saved[name] != found[name]:
            yield f"its {name}"
    if _scaling(saved) != _scaling(found):
        yield "its centres or scales"
    for ours, theirs in zip(saved["features"], found["features"]):
        if differing := [name for name in CODING if not _same(ours[name], theirs[name], theirs["spread"])]:
            yield f"the {differing[0]} of {theirs['name']!r}"
            return


def _scaling(schema: dict[str, Any]) -> list[list[float]]:
    """The centre and scale of each column that has them."""
    pairs = [[feature["center"], feature["scale"]] for feature in schema["features"]]
    pairs += [[0.0, scale] for scale in schema["scales"] or ()]
    return [pair for pair in pairs if pair != [0, 1]]


def _same(one: Any, other: Any, spread: float = 0.0) -> bool:
    """Means may have been summed in another order."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12 * spread)
    return one == other
