"""The rules for CVXPY's atoms and constraints. Start at `rule.py`; `reading.py` says which node has which rule."""
