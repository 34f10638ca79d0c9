"""Solve equivalent problems independently, and show that they agree."""

from robustsep.verification.identities import verify
from robustsep.verification.report import Identity, Report

__all__ = ["Identity", "Report", "verify"]
