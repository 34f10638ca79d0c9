"""Exact checks of the witnesses of separation."""
