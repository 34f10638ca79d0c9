"""Solve equivalent problems independently, and show that they agree."""

from robustsep.api.verification.identities import verify
from robustsep.results.verification import Identity, Report

__all__ = ["Identity", "Report", "verify"]
