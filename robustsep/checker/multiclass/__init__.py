"""Bounds for problems with many classes."""
