"""Data files and built-in sets, read into a Dataset."""
