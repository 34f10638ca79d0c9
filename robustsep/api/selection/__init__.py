"""Choosing parameters: paths with warm starts, and cross-validation along them."""
