"""The few passes over the data that the solvers and the checker make."""
