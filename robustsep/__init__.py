"""Separate data by convex optimisation. A solver proposes, and the checker decides."""
