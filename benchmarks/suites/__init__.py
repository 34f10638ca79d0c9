"""Lists of problems to race or to time."""
