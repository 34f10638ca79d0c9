"""Solvers propose points. None of them decides whether a point is good: the checker does."""
