"""Bounds for problems in a kernel's feature space."""
