"""Other libraries, posed the same problems. Each module has `contest(...)`, which sets them against robustsep."""
