"""Separate data by convex optimisation. A solver proposes, and the checker decides."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each public name and its home. They are imported on first use, so that start-up stays quick.
_HOMES = {
    "AccuracyWarning": "robustsep.solution",
    "Certificate": "robustsep.certificates.certificate",
    "DataWarning": "robustsep.files.data.request",
    "Dataset": "formulations.dataset",
    "Formulation": "formulations.record",
    "InputError": "formulations.errors",
    "NoModelError": "robustsep.solution",
    "Solution": "robustsep.solution",
    "Status": "robustsep.certificates.certificate",
    "Task": "formulations.tasks",
    "audit": "robustsep.auditing.auditor",
    "build": "robustsep.solving",
    "certify": "robustsep.certifying",
    "cross_validate": "robustsep.selection.cross_validation",
    "check": "robustsep.files.saved.check",
    "describe": "robustsep.describing",
    "error_bars": "robustsep.files.data.error_bars",
    "export_model": "robustsep.files.foreign.export",
    "import_model": "robustsep.files.foreign.reading",
    "load": "robustsep.files.data.loading",
    "load_solution": "robustsep.files.saved.solutions",
    "names": "formulations.catalogue",
    "path": "robustsep.selection.paths",
    "playground": "robustsep.teaching.playground",
    "register": "formulations.catalogue",
    "robustness": "robustsep.flips",
    "separability": "robustsep.separation.verdicts",
    "solve": "robustsep.solving",
    "verify": "robustsep.verification",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from formulations.catalogue import names as names
    from formulations.catalogue import register as register
    from formulations.dataset import Dataset as Dataset
    from formulations.errors import InputError as InputError
    from formulations.record import Formulation as Formulation
    from formulations.tasks import Task as Task
    from robustsep.auditing.auditor import audit as audit
    from robustsep.certificates.certificate import Certificate as Certificate
    from robustsep.certificates.certificate import Status as Status
    from robustsep.certifying import certify as certify
    from robustsep.describing import describe as describe
    from robustsep.files.data.error_bars import error_bars as error_bars
    from robustsep.files.data.loading import load as load
    from robustsep.files.data.request import DataWarning as DataWarning
    from robustsep.files.foreign.export import export_model as export_model
    from robustsep.files.foreign.reading import import_model as import_model
    from robustsep.files.saved.check import check as check
    from robustsep.files.saved.solutions import load_solution as load_solution
    from robustsep.flips import robustness as robustness
    from robustsep.selection.cross_validation import cross_validate as cross_validate
    from robustsep.selection.paths import path as path
    from robustsep.separation.verdicts import separability as separability
    from robustsep.solution import AccuracyWarning as AccuracyWarning
    from robustsep.solution import NoModelError as NoModelError
    from robustsep.solution import Solution as Solution
    from robustsep.solving import build as build
    from robustsep.solving import solve as solve
    from robustsep.teaching.playground import playground as playground
    from robustsep.verification import verify as verify


def __getattr__(name: str) -> Any:
    if name in ("estimators", "plots"):
        return importlib.import_module(f"robustsep.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'robustsep' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "estimators", "plots"]
