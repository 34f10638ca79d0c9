"""The saved format's own names for records and their fields.

The saved names never change. When a class or an attribute is renamed, change only its side of this table.
A field that a file lacks takes its class's default, so a new field needs one.
"""

from collections.abc import Mapping
from typing import Any

from robustsep.checker.certificate import Certificate
from robustsep.checker.point import Candidate, Condition, Point
from robustsep.modelling.kernels import Kernel
from robustsep.results.ensembles import KernelEnsemble
from robustsep.results.fitted import KernelModel, LinearModel
from robustsep.results.parts import PartAnswer
from robustsep.results.schemes import Combined
from robustsep.results.separability import Witness
from robustsep.results.trees import ScoredModel
from robustsep.results.withheld import Withheld
from robustsep.results.witnesses import CommonPoint

Names = Mapping[str, str]  # from each field's saved name to its attribute


def _names(unchanged: str, **renamed: str) -> Names:
    """The fields whose attribute has the saved name, and then the others as saved_name="attribute"."""
    return {name: name for name in unchanged.split()} | renamed


SOLUTION = _names(
    "formulation params task status certificate model alpha classes solver method radius points witness notes "
    "history feature_names schema variables multipliers fingerprint part_answers"
)
STEP = _names("seconds lower upper checked")  # saved as a tuple, in this order
CERTIFICATE = _names(
    "formulation lower upper objective tol proved conditions faults notes exact backward_error model_gap "
    "point alpha direction squared_norm candidates is_maximum"
)
RECORDS: dict[str, tuple[type, Names]] = {
    "Certificate": (Certificate, CERTIFICATE),
    "Combined": (Combined, {**CERTIFICATE, **_names("parts")}),
    "PartAnswer": (
        PartAnswer,
        _names("params alpha solver method radius witness notes history model vector_rows variables multipliers"),
    ),
    "Kernel": (Kernel, _names("name gamma degree coef0")),
    "KernelEnsemble": (KernelEnsemble, _names("kernel support vectors coefficients b planes")),
    "Candidate": (Candidate, _names("kind values tight exact may_excuse")),
    "Condition": (Condition, _names("name violation kind index")),
    "Point": (Point, _names("w b alpha")),
    "LinearModel": (LinearModel, _names("w b")),
    "KernelModel": (KernelModel, _names("kernel gamma degree coef0 support support_vectors dual_coef b plane")),
    "ScoredModel": (ScoredModel, _names("formulation variables n_features")),
    "CommonPoint": (CommonPoint, _names("point rows weights signs")),
    "Withheld": (Withheld, _names("shape total sha256")),
    "Witness": (Witness, _names("exact n rows common off_plane features moves")),
}


def record_name(value: Any) -> str | None:
    """The saved name of the value's class, if it has one."""
    return next((name for name, (kind, _) in RECORDS.items() if type(value) is kind), None)


def saved_fields(value: Any, names: Names) -> dict[str, Any]:
    """The value's attributes, by their saved names."""
    return {name: getattr(value, attribute) for name, attribute in names.items()}


def attributes(fields: Mapping[str, Any], names: Names) -> dict[str, Any]:
    """Saved fields, by their attributes' names. An unknown field raises a KeyError."""
    return {names[name]: value for name, value in fields.items()}
