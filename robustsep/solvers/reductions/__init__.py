"""Reductions turn a problem into a smaller or plainer one for any method, and map the answer back."""
