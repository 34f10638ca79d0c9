"""The contests. Each module has `contests(data)`, which yields Contest records."""
