"""Judge a fitted model, from any library, against the objective that it claims to minimise."""
