"""In a clone, point this package at the top-level folder `formulations/`. A wheel holds that folder in its place."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[2] / "formulations")]
