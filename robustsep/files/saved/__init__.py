"""Saved solutions: writing them, reading them back, and checking them again."""
