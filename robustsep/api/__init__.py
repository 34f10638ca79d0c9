"""The public functions, and the Solution that they return."""
