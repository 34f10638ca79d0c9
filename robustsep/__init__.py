"""Separate data by convex optimisation. A solver proposes, and the checker decides."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each public name and its home. They are imported on first use, so that start-up stays quick.
_HOMES = {
    "AccuracyWarning": "robustsep.api.solution",
    "Certificate": "robustsep.checker.certificate",
    "DataWarning": "robustsep.files.data.request",
    "Dataset": "robustsep.data.dataset",
    "Formulation": "robustsep.modelling.formulation",
    "InputError": "robustsep.data.errors",
    "NoModelError": "robustsep.results.fitted",
    "Solution": "robustsep.api.solution",
    "Status": "robustsep.checker.certificate",
    "Task": "robustsep.data.tasks",
    "audit": "robustsep.api.auditing.auditor",
    "build": "robustsep.api.solving",
    "certify": "robustsep.api.certifying",
    "cross_validate": "robustsep.api.selection.cross_validation",
    "check": "robustsep.api.checking",
    "check_dual": "robustsep.api.verification.written_duals",
    "describe": "robustsep.api.describing",
    "dual": "robustsep.api.duals",
    "error_bars": "robustsep.files.data.error_bars",
    "export_model": "robustsep.files.foreign.export",
    "import_model": "robustsep.files.foreign.reading",
    "load": "robustsep.files.data.loading",
    "load_solution": "robustsep.api.solution",
    "names": "robustsep.formulations.catalogue",
    "path": "robustsep.api.selection.paths",
    "playground": "robustsep.teaching.playground",
    "register": "robustsep.formulations.catalogue",
    "robustness": "robustsep.api.robustness",
    "separability": "robustsep.api.separability",
    "solve": "robustsep.api.solving",
    "verify": "robustsep.api.verification",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from robustsep.api.auditing.auditor import audit as audit
    from robustsep.api.certifying import certify as certify
    from robustsep.api.checking import check as check
    from robustsep.api.describing import describe as describe
    from robustsep.api.duals import dual as dual
    from robustsep.api.robustness import robustness as robustness
    from robustsep.api.selection.cross_validation import cross_validate as cross_validate
    from robustsep.api.selection.paths import path as path
    from robustsep.api.separability import separability as separability
    from robustsep.api.solution import AccuracyWarning as AccuracyWarning
    from robustsep.api.solution import Solution as Solution
    from robustsep.api.solution import load_solution as load_solution
    from robustsep.api.solving import build as build
    from robustsep.api.solving import solve as solve
    from robustsep.api.verification import verify as verify
    from robustsep.api.verification.written_duals import check_dual as check_dual
    from robustsep.checker.certificate import Certificate as Certificate
    from robustsep.checker.certificate import Status as Status
    from robustsep.data.dataset import Dataset as Dataset
    from robustsep.data.errors import InputError as InputError
    from robustsep.data.tasks import Task as Task
    from robustsep.files.data.error_bars import error_bars as error_bars
    from robustsep.files.data.loading import load as load
    from robustsep.files.data.request import DataWarning as DataWarning
    from robustsep.files.foreign.export import export_model as export_model
    from robustsep.files.foreign.reading import import_model as import_model
    from robustsep.formulations.catalogue import names as names
    from robustsep.formulations.catalogue import register as register
    from robustsep.modelling.formulation import Formulation as Formulation
    from robustsep.results.fitted import NoModelError as NoModelError
    from robustsep.teaching.playground import playground as playground


def __getattr__(name: str) -> Any:
    if name in ("estimators", "plots"):
        return importlib.import_module(f"robustsep.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'robustsep' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "estimators", "plots"]
