"""For notebooks: a builder's source to read, and the checker's mark on an exercise."""

import inspect
import math
from dataclasses import dataclass

from robustsep.checker.certificate import Certificate
from robustsep.data.errors import InputError, unknown
from robustsep.formulations.catalogue import lookup


class Source(str):
    """Python that a notebook shows highlighted."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return f"```python\n{self}```"


def source(name: str, side: str = "primal") -> Source:
    """The code that builds one side of a formulation, read from the installed package."""
    formulation = lookup(name)
    builders = {"primal": formulation.primal} | ({"dual": formulation.dual} if formulation.dual else {})
    if side not in builders:
        raise unknown("side", side, builders)
    return Source(inspect.getsource(builders[side]))


@dataclass(frozen=True)
class Mark:
    ok: bool
    reason: str

    def __repr__(self) -> str:
        return f"{'Correct' if self.ok else 'Not yet'}: {self.reason}."


def mark(certificate: Certificate) -> Mark:
    """The certificate's verdict in a sentence. No model answer is stored: any optimal one is right."""
    if not isinstance(certificate, Certificate):
        raise InputError(f"mark takes a Certificate, as rs.certify returns, not {type(certificate).__name__}.")
    if certificate.ok and certificate.lower == math.inf:
        return Mark(True, "these weights prove that no plane exists")
    if certificate.ok:
        return Mark(True, f"both bounds are {certificate.objective:.4g}")
    if certificate.upper == math.inf and not certificate.faults:
        return Mark(False, "this is neither a feasible plane nor a proof that there is none")
    if certificate.faults:
        return Mark(False, "; ".join(fault.rstrip(".") for fault in certificate.faults))
    if certificate.lower == -math.inf and certificate.notes:  # as for a dual that is wrong or missing
        return Mark(False, " ".join(certificate.notes).rstrip("."))
    digits = max(4, 2 - math.floor(math.log10(min(certificate.gap, 1))))  # enough to tell the bounds apart
    lower, upper = (f"{bound:.{digits}g}" for bound in (certificate.lower, certificate.upper))
    return Mark(False, f"the lower bound {lower} falls short of the upper, {upper}")
