"""Solve equivalent problems independently, and show that they agree."""

from robustsep.api.verification.identities import verify
from robustsep.api.verification.report import Identity, Report

__all__ = ["Identity", "Report", "verify"]
