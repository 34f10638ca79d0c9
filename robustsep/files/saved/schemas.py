"""A model predicts through its schema and its feature names, so those are checked as its weights are."""

import hashlib
import json
import math
from collections.abc import Iterator
from typing import Any

from robustsep.data.dataset import Dataset
from robustsep.data.errors import listing
from robustsep.results.solution import BaseSolution

# Saved names, which are part of the format.
CHOICE_OF_ROWS = ("classes", "dropped_rows", "weight", "missing")
HASHED_OF_FEATURES = ("name", "categories", "fill", "center", "scale", "spread", "error_columns", "error_fills")
HASHED = ("columns", "named", "n_features", "zero_based", "scales", "label", "label_texts", "class_names", "missing")


def reading_hash(schema: Any, feature_names: tuple[str, ...] | None) -> str:
    """The SHA-256 of what turns a file or a frame into X, and a class into its name."""
    parts: list[Any] = [feature_names]
    if schema is not None:
        saved = schema.to_dict()
        parts.append([saved[name] for name in HASHED])
        parts.append([[feature[name] for name in HASHED_OF_FEATURES] for feature in saved["features"]])
        parts += [feature["half_range"] for feature in saved["features"] if "half_range" in feature]
        parts += saved.get("kernel_columns", [])
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def reading_faults(solution: BaseSolution, data: Dataset) -> Iterator[str]:
    """How the solution would read new data otherwise than it read its own, or than `data` was read."""
    if solution.feature_names and data.feature_names and tuple(solution.feature_names) != data.feature_names:
        yield "the saved feature names are not the data's"
    expected = (solution.fingerprint or {}).get("reading")
    if solution.data is not None:
        expected = reading_hash(solution.data.schema, solution.data.feature_names)
    if solution.schema is not None and data.schema is not None:
        saved, found = solution.schema.to_dict(), data.schema.to_dict()
        differences = _differences_in_meaning(saved, found)
        if not expected and all(saved[name] == found[name] for name in CHOICE_OF_ROWS):
            differences += _differences_in_statistics(saved, found)
        if differences:
            yield f"the saved schema is not the data's, in {listing(differences, 3)}"
    if expected and expected != reading_hash(solution.schema, solution.feature_names):
        yield "the saved schema or feature names are not those of the data that was solved"


def _differences_in_meaning(saved: dict[str, Any], found: dict[str, Any]) -> list[str]:
    """What must agree even if the same rows were picked otherwise, or from another kind of file."""
    differences = [] if _scaling(saved) == _scaling(found) else ["its centres or scales"]
    if saved["class_names"] and found["class_names"] and saved["class_names"] != found["class_names"]:
        differences.append("its class names")
    return differences + _differences_in_features(saved, found, ("categories",))


def _differences_in_statistics(saved: dict[str, Any], found: dict[str, Any]) -> list[str]:
    """What else a second reading of the file repeats. It is all that a file without a hash can be held against."""
    if bool(saved["features"]) != bool(found["features"]):
        return []
    differences = [f"its {name}" for name in ("label_texts", "zero_based") if saved[name] != found[name]]
    return differences + _differences_in_features(saved, found, ("name", "fill", "spread"))


def _differences_in_features(saved: dict[str, Any], found: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    return [
        f"the {name} of {theirs['name']!r}"
        for ours, theirs in zip(saved["features"], found["features"])
        for name in names
        if not _same(ours[name], theirs[name], theirs["spread"])
    ]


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
