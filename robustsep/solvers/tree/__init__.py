"""Propose points and multipliers for a lifted problem. Start at `search.py`. Nothing here is trusted."""
